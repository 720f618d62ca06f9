-- C = A + B for row-major matrices of rows x cols elements.

---@param type string
---@return string
local function element(type) return type end

--- Zero-mean floats, or integers over their whole range, so that the arithmetic wraps.
---@param type string
---@return { min: number, max: number }
local function contents(type)
  return type == "i32" and { min = -(1 << 31), max = (1 << 31) - 1 } or { min = -1, max = 1 }
end

--- A grid of tiles, folded into z where it is too tall for y (see common/grid.cuh).
---@param across integer
---@param down integer
---@return integer x, integer y, integer z
local function tile_grid(across, down)
  local layers = tune.cdiv(down, 65535)
  return across, tune.cdiv(down, layers), layers
end

return tune.kernel {
  name = "matrix_add",
  summary = "matrix sum C = A + B",
  size = { "rows", "cols" },
  sizes = "256..4096",
  options = { type = { "f32", "i32" } },
  defines = { INTEGER = function(type) return type == "i32" end },
  source = "matrix_add.cu",
  entry = "matrix_add",
  args = {
    { "a", element, shape = { "rows", "cols" }, fill = contents },
    { "b", element, shape = { "rows", "cols" }, fill = contents },
    { "c", element, shape = { "rows", "cols" }, role = "out" },
    { "rows", "i32" },
    { "cols", "i32" },
  },
  params = { BX = tune.pow2(8, 1024), BY = tune.pow2(1, 32), WIDTH = { 1, 2, 4 }, ROWS = { 1, 2, 4 } },
  constraints = {
    -- Smaller blocks finish faster than an SM can start new ones; larger ones cannot launch.
    function(BX, BY) return BX * BY >= 128 and BX * BY <= 1024 end,
  },
  block = function(BX, BY) return BX, BY end,
  grid = function(rows, cols, BX, BY, WIDTH, ROWS)
    return tile_grid(tune.cdiv(cols, BX * WIDTH), tune.cdiv(rows, BY * ROWS))
  end,
  default = { BX = 32, BY = 32, WIDTH = 1, ROWS = 1 },
  compare = { { BX = 32, BY = 32 }, { BX = 32, BY = 16 }, { BX = 16, BY = 16 } },
  reference = {
    source = "reference.cu",
    entry = "matrix_add_reference",
    block = 256,
    grid = function(rows, cols) return math.min(tune.cdiv(rows * cols, 256), 4096) end,
  },
  tolerance = { abs = 0, rel = 0 },
  baseline = "copy",
  bytes = function(rows, cols) return 12 * rows * cols end,
}
