-- An RMS norm that quantises. Shows a PyTorch extension file that is tuned as it is, and an FP8
-- output under the default tolerance. The default configuration gives the right output.

---@param rows integer
---@param cols integer
---@return integer
local function cells(rows, cols) return rows * cols end

return tune.kernel {
  name = "rms_norm",
  summary = "RMS norm of each row, from bf16 to FP8",
  size = { "rows", "cols" },
  sizes = "16x4096,4096x4096,32Kx1024",
  source = "rms_norm.cu",
  entry = "rms_norm_kernel<THREADS, WIDTH>",
  args = {
    { "y", "e4m3", len = cells, role = "out" },
    { "x", "bf16", len = cells },
    { "weight", "bf16", len = function(cols) return cols end, fill = { min = 0.5, max = 1.5 } },
    -- The largest results pass 448, so a kernel that does not clamp them fails.
    { "scale", "f32", value = 1 / 200 },
    { "epsilon", "f32", value = 1e-6 },
    { "cols", "i32" },
  },
  params = { THREADS = tune.pow2(32, 1024), WIDTH = tune.pow2(1, 16) },
  constraints = {
    -- Every row must start where a wide load may.
    function(WIDTH, cols) return cols % WIDTH == 0 end,
  },
  block = function(THREADS) return THREADS end,
  grid = function(rows) return rows end,
  default = { THREADS = 256, WIDTH = 1 },
  baseline = "copy",
  bytes = function(rows, cols) return 3 * rows * cols end,
}
