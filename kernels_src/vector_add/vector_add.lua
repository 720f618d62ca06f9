-- c = a + b for vectors of n elements.

---@param type string
---@return string
local function element(type) return type end

--- Zero-mean floats, or integers over their whole range, so that the arithmetic wraps.
---@param type string
---@return { min: number, max: number }
local function contents(type)
  return type == "i32" and { min = -(1 << 31), max = (1 << 31) - 1 } or { min = -1, max = 1 }
end

return tune.kernel {
  name = "vector_add",
  summary = "vector sum c = a + b",
  size = { "n" },
  sizes = "64K,1M,16M,256M",
  options = { type = { "f32", "i32" } },
  defines = { INTEGER = function(type) return type == "i32" end },
  source = "vector_add.cu",
  entry = "vector_add",
  args = {
    { "a", element, shape = { "n" }, fill = contents },
    { "b", element, shape = { "n" }, fill = contents },
    { "c", element, shape = { "n" }, role = "out" },
    { "n", "i64" },
  },
  params = { BX = tune.pow2(16, 1024), BY = { 1, 4, 16 }, WIDTH = { 1, 2, 4 }, LOADS = tune.pow2(1, 8) },
  constraints = {
    -- An SM holds too few one-warp blocks to keep memory busy; larger blocks cannot launch.
    function(BX, BY) return BX * BY >= 64 and BX * BY <= 1024 end,
    -- A block's loads must fit the registers of an SM with room to spare.
    function(BX, BY, WIDTH, LOADS) return BX * BY * WIDTH * LOADS <= 16384 end,
  },
  block = function(BX, BY) return BX, BY end,
  grid = function(n, BX, BY, WIDTH, LOADS) return tune.cdiv(n, BX * BY * WIDTH * LOADS) end,
  default = { BX = 256, BY = 1, WIDTH = 1, LOADS = 1 },
  reference = {
    source = "reference.cu",
    entry = "vector_add_reference",
    block = 256,
    grid = function(n) return math.min(tune.cdiv(n, 256), 4096) end,
  },
  tolerance = { abs = 0, rel = 0 },
  baseline = "copy",
  bytes = function(n) return 12 * n end,
}
