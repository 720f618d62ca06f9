-- The space of thin.cu.
local parts = require "parts"

--- The sums that a thread keeps.
---@param type string
---@param layout string
---@param BM integer
---@param BN integer
---@return integer
local function sums(type, layout, BM, BN) return BM * (layout == "nk" and BN or parts.chunk(type)) end

return {
  name = "thin",
  source = "thin.cu",
  params = { BM = tune.pow2(1, 8), BN = tune.pow2(2, 256), THREADS = tune.pow2(64, 1024), FILL = tune.range(0, 4) },
  runtime = { "FILL" },
  args = parts.with_bias { parts.partial_sums, parts.splits },
  constraints = {
    function(M, BM) return M <= BM and BM < 2 * M end,
    -- Where B is N x K, a few of its rows share each read of A. Otherwise a block reads from two
    -- sectors to a whole warp's width of each row, and needs more threads, as there are fewer blocks.
    function(type, layout, BM, BN, THREADS)
      if layout == "nk" then return BN <= 8 and BM * BN <= 32 and THREADS <= 256 end
      return BN >= 4 * parts.chunk(type) and BN <= 32 * parts.chunk(type) and THREADS >= 256
    end,
    -- Loads in flight take most of the registers.
    function(type, layout, BM, BN, THREADS) return sums(type, layout, BM, BN) * THREADS <= 16384 end,
    -- The warps' sums are in static shared memory.
    function(BM, BN, THREADS) return THREADS // 32 * BM * BN * 4 <= 32768 end,
    function(THREADS, FILL) return FILL * THREADS <= 1024 end,
    parts.fill_matters,
  },
  steps = {
    {
      entry = "matmul_thin",
      args = { "a", "b", "c", "M", "N", "K", "partial_sums", "bias" },
      block = function(THREADS) return THREADS end,
      grid = parts.tiles_by_splits,
    },
    parts.add_splits,
  },
}
