-- total = the sum of the n elements of x.

---@param type string
---@return string
local function element(type) return type end

--- Zero-mean floats, or integers over their whole range, so that the arithmetic wraps.
---@param type string
---@return { min: number, max: number }
local function contents(type)
  return type == "i32" and { min = -(1 << 31), max = (1 << 31) - 1 } or { min = -1, max = 1 }
end

--- The grid of the first step, which is also the number of partial sums.
---@param n integer
---@param THREADS integer
---@param WIDTH integer
---@param LOADS integer
---@param MAX_BLOCKS integer
---@return integer
local function blocks(n, THREADS, WIDTH, LOADS, MAX_BLOCKS)
  return math.min(tune.cdiv(n, THREADS * WIDTH * LOADS), MAX_BLOCKS)
end

---@param THREADS integer
---@return integer
local function threads(THREADS) return THREADS end

local two_step = {
  name = "two_step",
  source = "reduce.cu",
  args = {
    { "partial", element, len = blocks, role = "scratch" },
    { "count", "i64", value = blocks },
  },
  params = {
    THREADS = tune.pow2(128, 1024),
    WIDTH = { 1, 2, 4 },
    LOADS = tune.pow2(1, 8),
    MAX_BLOCKS = { 256, 1024, 4096, 16384 },
  },
  constraints = {
    -- Under 16 bytes in flight a thread cannot keep memory busy. The tolerance counts on this too.
    function(WIDTH, LOADS) return WIDTH * LOADS >= 4 end,
    -- A block's loads and sums must fit the registers of an SM with room to spare.
    function(THREADS, WIDTH, LOADS) return THREADS * WIDTH * LOADS <= 16384 end,
  },
  steps = {
    { entry = "sum_blocks", args = { "x", "partial", "n" }, block = threads, grid = blocks },
    { entry = "sum_partials", overlap = true, args = { "partial", "total", "count" }, block = threads, grid = 1 },
  },
}

local reference_sums = 16384

return tune.kernel {
  name = "reduce",
  summary = "sum of a vector",
  size = { "n" },
  sizes = "64K,1M,16M,256M",
  options = { type = { "f32", "i32" } },
  defines = { INTEGER = function(type) return type == "i32" end },
  args = {
    { "x", element, shape = { "n" }, fill = contents },
    { "total", element, shape = { 1 }, role = "out" },
    { "n", "i64" },
  },
  variants = { two_step },
  default = { variant = "two_step", THREADS = 256, WIDTH = 1, LOADS = 4, MAX_BLOCKS = 1024 },
  reference = {
    source = "reference.cu",
    args = {
      { "partial", function(type) return type == "i32" and "i32" or "f64" end, len = reference_sums, role = "scratch" },
      { "count", "i32", value = reference_sums },
    },
    steps = {
      { entry = "sum_strided", args = { "x", "partial", "n" }, block = 128, grid = reference_sums // 128 },
      { entry = "sum_in_order", args = { "partial", "total", "count" }, block = 1, grid = 1 },
    },
  },
  -- Some eight standard deviations of each source of rounding: the tree that joins the running sums, whose
  -- values reach about sqrt(n), and the running sums themselves, of which a long vector has at least 2^17.
  -- A bound wide enough for one running sum would hide a dropped element from a few million elements on.
  tolerance = function(type, n)
    return { abs = type == "i32" and 0 or (16 * math.sqrt(n) + n / 256) * 2 ^ -24, rel = 0 }
  end,
  baseline = "copy",
  bytes = function(n) return 4 * n end,
}
