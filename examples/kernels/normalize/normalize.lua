-- Scales a vector by its largest magnitude. Shows a cooperative launch, and a kernel as the baseline.

---@param n integer
---@return integer
local function elements(n) return n end

local two_launches = {
  source = "reference.cu",
  steps = { { entry = "find_largest" }, { entry = "divide" } },
  block = 256,
  grid = function(device) return 4 * device.sms end,
}

return tune.kernel {
  name = "normalize",
  summary = "a vector divided by its largest magnitude, with a grid-wide barrier",
  size = { "n" },
  sizes = "64K,1M,64M",
  source = "normalize.cu",
  entry = "normalize",
  args = {
    { "x", "f32", len = elements },
    { "y", "f32", len = elements, role = "out" },
    { "largest", "u32", len = 1, role = "scratch", fill = 0 },
    { "n", "i64" },
  },
  params = { THREADS = tune.pow2(64, 1024), BLOCKS = tune.pow2(1, 16), UNROLL = tune.pow2(1, 8) },
  runtime = { "BLOCKS" },
  -- Every GPU holds this many threads on an SM. A grid that a GPU cannot hold would be over_limit.
  constraints = { function(THREADS, BLOCKS) return THREADS * BLOCKS <= 1024 end },
  cooperative = true,
  block = function(THREADS) return THREADS end,
  grid = function(device, BLOCKS) return device.sms * BLOCKS end,
  default = { THREADS = 256, BLOCKS = 1, UNROLL = 1 },
  reference = two_launches,
  baseline = two_launches,
  bytes = function(n) return 12 * n end,
}
