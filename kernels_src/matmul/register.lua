-- The space of register.cu.
local parts = require "parts"
local shares = require "shares"

---@param BM integer
---@param BN integer
---@param TM integer
---@param TN integer
---@return integer
local function threads(BM, BN, TM, TN) return (BM // TM) * (BN // TN) end

--- The shared memory of two stages, laid out as in register.cu.
---@param BM integer
---@param BN integer
---@param BK integer
---@return integer
local function stage_bytes(BM, BN, BK) return 2 * 4 * (BK * (BM + BN) + math.max(32, BK)) end

--- Whether this is the tile that is never cut and reads B as it is: see PLAIN in register.cu.
---@param BM integer
---@param BN integer
---@param BK integer
---@return boolean
local function is_plain(BM, BN, BK) return BM == 128 and BN == 256 and BK == 8 end

--- Only the largest tiles are cut along K: a block has an SM to itself, so there is no FILL to search for.
---@param field Field
---@return function
local function with_fill(field)
  return function(M, N, K, BM, BN, BK, device)
    return field(M, N, K, BM, BN, BM * BN == 32768 and not is_plain(BM, BN, BK) and 1 or 0, device, BK)
  end
end

local blocks = with_fill(shares.blocks)

---@param BM integer
---@param BN integer
---@param BK integer
---@return number
local function unaligned_loss(BM, BN, BK) return is_plain(BM, BN, BK) and 0 or 0.15 end

local variant = {
  name = "register",
  source = "register.cu",
  params = {
    BM = tune.pow2(16, 256),
    BN = tune.pow2(16, 256),
    BK = tune.pow2(8, 64),
    TM = tune.pow2(2, 16),
    TN = tune.pow2(2, 16),
    LANES_N = { 4, 8, 16 },
    REGISTERS = { 128, 256 },
  },
  constraints = {
    parts.on_cuda_cores,
    parts.plain_layout,
    -- Long thin tiles move more data for the same arithmetic, which only large ones can afford.
    -- Tall ones are the worse, because A has to be transposed.
    function(BM, BN) return BM <= (BN < 64 and 2 or 4) * BN and BN <= (BM < 32 and 2 or 4) * BM end,
    function(TM, TN) return TM <= 2 * TN and TN <= 2 * TM end,
    -- Small patches read shared memory more than they multiply: they are for small block tiles.
    function(BM, BN, TM, TN) return TM * TN >= 64 or BM * BN <= (TM * TN < 32 and 128 or 256) * TM * TN end,
    -- The sums may take half of a thread's registers, and half of an SM's.
    function(TM, TN) return TM * TN <= 128 end,
    function(BM, BN) return BM * BN <= 32768 end,
    -- Warps cover the block tile exactly.
    function(BM, BN, TM, TN, LANES_N) return BM % (32 // LANES_N * TM) == 0 and BN % (LANES_N * TN) == 0 end,
    -- One warp cannot hide its own latency, and more than sixteen wait too long at the barrier.
    function(BM, BN, TM, TN) return threads(BM, BN, TM, TN) >= 64 and threads(BM, BN, TM, TN) <= 512 end,
    -- Every thread fetches at least four elements of each tile, and no more than it has spare registers for.
    function(BM, BN, BK, TM, TN)
      local count = threads(BM, BN, TM, TN)
      return math.min(BM, BN) * BK >= 4 * count and (BM + BN) * BK <= 48 * count
    end,
    -- A short step is over before the next tiles arrive.
    function(BK, TM, TN) return BK == 64 or BK * TM * TN >= 512 end,
    -- A step is unrolled: a longer one strains the instruction cache and compiles slowly.
    function(BK, TM, TN) return BK * TM * TN <= 2048 end,
    -- Smaller patches stay near the low cap unasked; larger ones would spill.
    function(TM, TN, REGISTERS) return REGISTERS == 256 or TM * TN == 64 end,
    -- Under that cap, which 512 threads always have, deep fetches spill too.
    function(BM, BN, BK, TM, TN, REGISTERS)
      local count = threads(BM, BN, TM, TN)
      return (REGISTERS == 256 and count < 512) or TM * TN + (BM + BN) * BK // count <= 80
    end,
  },
}

return shares.complete(variant, {
  entry = "matmul_register",
  args = shares.args(),
  block = threads,
  grid = function(M, N, K, BM, BN, BK, device)
    if is_plain(BM, BN, BK) then return parts.tile_grid(tune.cdiv(N, BN), tune.cdiv(M, BM)) end
    return blocks(M, N, K, BM, BN, BK, device)
  end,
  shared = stage_bytes,
}, with_fill, unaligned_loss)
