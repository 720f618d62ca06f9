-- The space of pipelined.cu.
local parts = require "parts"
local shares = require "shares"

---@param BM integer
---@param BN integer
---@param TM integer
---@param TN integer
---@param SLICES integer
---@return integer
local function threads(BM, BN, TM, TN, SLICES) return SLICES * (BM // TM) * (BN // TN) end

--- The width of a warp. All shapes read shared memory at the same speed, so any that fits will do.
---@param BM integer
---@param BN integer
---@param TM integer
---@param TN integer
---@return integer
local function lanes_across(BM, BN, TM, TN) return math.max(math.min(8, BN // TN), 32 * TM // BM) end

--- The ring of stages, or the slices' sums that later take its place, laid out as in pipelined.cu.
---@param layout string
---@param BM integer
---@param BN integer
---@param BK integer
---@param STAGES integer
---@param SLICES integer
---@return integer
local function shared_bytes(layout, BM, BN, BK, STAGES, SLICES)
  return 4 * math.max(STAGES * BK * (BM + BN + (layout == "nk" and 8 or 4)), SLICES * BM * (BN + 4))
end

--- FILL is a tunable here, so a field is ready as it is.
---@param field Field
---@return function
local function with_fill(field) return field end

--- Every row of tiles copies all of B, so low tiles lose the most where its rows are unaligned.
---@param BM integer
---@return number
local function unaligned_loss(BM) return 5.5 / BM end

local variant = {
  name = "pipelined",
  source = "pipelined.cu",
  params = {
    BM = tune.pow2(16, 128),
    BN = tune.pow2(32, 256),
    BK = tune.pow2(8, 128),
    TM = { 4, 8, 16 },
    TN = { 4, 8 },
    STAGES = { 3, 4 },
    SLICES = tune.pow2(1, 8),
    FILL = tune.range(0, 4),
  },
  runtime = { "FILL" },
  defines = { LANES_N = lanes_across },
  constraints = {
    parts.on_cuda_cores,
    -- Long thin tiles move more data for the same arithmetic, and A costs more to copy than B.
    -- Only the lowest suit a thin A.
    function(BM, BN) return BM <= 2 * BN and BN <= (BM == 16 and 8 or 4) * BM end,
    function(TM, TN) return TM == TN or TM == 2 * TN end,
    -- Small patches read shared memory more than they multiply: they are for small block tiles.
    function(BM, BN, TM, TN) return TM * TN >= 64 or BM * BN <= 64 * TM * TN end,
    -- A slice is made of whole warps, and each of an SM's four schedulers gets one or two of a block's.
    function(BM, BN, TM, TN) return BM * BN >= 32 * TM * TN end,
    function(BM, BN, TM, TN, SLICES)
      local count = threads(BM, BN, TM, TN, SLICES)
      return count == 128 or count == 256
    end,
    -- A slice's step is unrolled. A short one is mostly copies and barrier; a long one strains the
    -- instruction cache and compiles slowly.
    function(BK, SLICES) return BK == 8 * SLICES or BK == 16 * SLICES end,
    -- Copies are issued in a burst, and a long one holds up the reads of shared memory.
    function(layout, BM, BN, BK, TM, TN, SLICES)
      return (BM + (layout == "nk" and BN or BN // 4)) * BK <= 24 * threads(BM, BN, TM, TN, SLICES)
    end,
    -- Two of the longest steps outlast any latency.
    function(BK, TM, TN, SLICES, STAGES) return STAGES == 3 or BK // SLICES * TM * TN < 2048 end,
    function(device, layout, BM, BN, BK, STAGES, SLICES)
      return shared_bytes(layout, BM, BN, BK, STAGES, SLICES) <= device.max_shared
    end,
    -- Splitting gains nothing once the blocks no longer run all at once: the sums may take half of
    -- an SM's registers, and sixteen warps are enough for it.
    function(BM, BN, TM, TN, SLICES, FILL)
      return FILL * threads(BM, BN, TM, TN, SLICES) <= math.min(512, 32768 // (TM * TN))
    end,
    shares.fill_matters,
  },
}

return shares.complete(variant, {
  entry = "matmul_pipelined",
  overlap = true,
  args = shares.args("bias"),
  block = threads,
  grid = shares.blocks,
  shared = shared_bytes,
}, with_fill, unaligned_loss)
