-- The space of mma.cu.
local parts = require "parts"
local cdiv, chunk = tune.cdiv, parts.chunk

---@param BM integer
---@param BN integer
---@param WM integer
---@param WN integer
---@param WARPS_K integer
---@return integer
local function threads(BM, BN, WM, WN, WARPS_K) return 32 * (BM // WM) * (BN // WN) * WARPS_K end

---@param type string
---@param BM integer
---@param BN integer
---@param BK integer
---@param STAGES integer
---@return integer
local function shared_bytes(type, BM, BN, BK, STAGES) return STAGES * (BM + BN) * BK * 16 // chunk(type) end

--- The values of K that a block takes: whole steps, unless it takes them all.
---@type fun(M: integer, N: integer, K: integer, BM: integer, BN: integer, BK: integer, FILL: integer, device: table)
local function depth(M, N, K, BM, BN, BK, FILL, device)
  return math.min(K, cdiv(K, BK * parts.count_splits(M, N, K, BM, BN, FILL, device)) * BK)
end

return {
  name = "mma",
  source = "mma.cu",
  params = {
    BM = tune.pow2(16, 256),
    BN = tune.pow2(32, 256),
    BK = tune.pow2(16, 256),
    WM = tune.pow2(16, 64),
    WN = tune.pow2(16, 64),
    WARPS_K = { 1, 2, 4 },
    STAGES = { 3, 4, 6 },
    FILL = { 0, 1, 2 },
  },
  runtime = { "FILL" },
  args = parts.with_bias {
    parts.padded_a,
    parts.padded_b,
    parts.partial_sums,
    parts.splits,
    { "depth", "i32", value = depth },
  },
  constraints = {
    function(type, device) return not parts.on_cuda_cores(type) and device.cc >= 80 end,
    -- Long thin tiles move more data for the same arithmetic; only the lowest suit a thin A.
    function(BM, BN) return BM <= 2 * BN and (BN <= 2 * BM or BM == 16 and BN <= 128) end,
    function(WM, WN) return WM <= 2 * WN and WN <= 2 * WM end,
    -- Warps cover the block tile exactly. An SM has four tensor cores, and two warps keep one busy.
    function(BM, BN, WM, WN, WARPS_K)
      local count = threads(BM, BN, WM, WN, WARPS_K)
      return WM <= BM and WN <= BN and (count == 128 or count == 256)
    end,
    -- Small warp tiles read shared memory more than they multiply: they are for small block tiles.
    function(BM, BN, WM, WN) return WM * WN >= 32 * 32 or BM * BN <= 32 * 32 or BM == 16 and WN == 32 end,
    -- So are groups along K, each of which adds a tile of sums to the traffic.
    function(BM, BN, WM, WN, WARPS_K) return WARPS_K == 1 or BM * BN <= 64 * 64 and WM * WN <= 32 * 32 end,
    -- The sums may take half of an SM's registers.
    function(BM, BN) return BM * BN <= 32768 end,
    -- Split factors take so many more that a long step of a large warp tile spills.
    function(type, BK, WM, WN) return type ~= "f32x3" or WM * WN <= 32 * 32 or WM * WN * BK <= 64 * 32 * 16 end,
    -- A warp takes two or four slices a step: its fragments alternate, and a step is unrolled.
    function(type, BK, WARPS_K) return BK == 4 * chunk(type) * WARPS_K or BK == 8 * chunk(type) * WARPS_K end,
    -- Every thread copies at least one chunk of each tile.
    function(type, BM, BN, BK, WM, WN, WARPS_K)
      return math.min(BM, BN) * BK >= chunk(type) * threads(BM, BN, WM, WN, WARPS_K)
    end,
    function(type, device, BM, BN, BK, STAGES) return shared_bytes(type, BM, BN, BK, STAGES) <= device.max_shared end,
    -- A step of a large tile lasts so long that a few hide any latency.
    function(BM, BN, STAGES) return STAGES <= 4 or BM * BN <= 64 * 64 end,
    parts.fill_matters,
  },
  steps = {
    parts.pad_rows,
    {
      entry = "matmul_mma",
      overlap = true,
      args = { "a", "b", "c", "M", "N", "K", "padded_a", "padded_b", "partial_sums", "depth", "bias" },
      block = threads,
      grid = parts.tiles_by_splits,
      shared = shared_bytes,
    },
    parts.add_splits,
  },
}
