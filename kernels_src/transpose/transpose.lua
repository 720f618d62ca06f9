-- B = the transpose of A, a row-major matrix of rows x cols elements.

--- A grid of tiles, folded into z where it is too tall for y (see common/grid.cuh).
---@param across integer
---@param down integer
---@return integer x, integer y, integer z
local function tile_grid(across, down)
  local layers = tune.cdiv(down, 65535)
  return across, tune.cdiv(down, layers), layers
end

return tune.kernel {
  name = "transpose",
  summary = "matrix transpose, out of place",
  size = { "rows", "cols" },
  sizes = "256..4096",
  defines = { INTEGER = false },
  source = "transpose.cu",
  entry = "transpose",
  args = {
    { "a", "f32", shape = { "rows", "cols" } },
    { "b", "f32", shape = { "cols", "rows" }, role = "out" },
    { "rows", "i32" },
    { "cols", "i32" },
  },
  params = {
    TILE_ROWS = tune.pow2(16, 128),
    TILE_COLS = tune.pow2(16, 128),
    THREADS = tune.pow2(128, 512),
    WIDTH = { 1, 4 },
    ROWS_ALONG_X = { 0, 1 },
  },
  constraints = {
    -- The tile must fit the 48 KB of static shared memory.
    function(TILE_ROWS, TILE_COLS) return TILE_ROWS * TILE_COLS <= 8192 end,
    -- Every thread moves at least one pack, and no more elements than it can hold in registers.
    function(TILE_ROWS, TILE_COLS, THREADS, WIDTH)
      return TILE_ROWS * TILE_COLS >= THREADS * WIDTH and TILE_ROWS * TILE_COLS <= THREADS * 32
    end,
  },
  block = function(THREADS) return THREADS end,
  grid = function(rows, cols, TILE_ROWS, TILE_COLS, ROWS_ALONG_X)
    local across, down = tune.cdiv(cols, TILE_COLS), tune.cdiv(rows, TILE_ROWS)
    if ROWS_ALONG_X == 1 then across, down = down, across end
    return tile_grid(across, down)
  end,
  default = { TILE_ROWS = 32, TILE_COLS = 32, THREADS = 256, WIDTH = 1, ROWS_ALONG_X = 0 },
  reference = {
    source = "reference.cu",
    entry = "transpose_reference",
    block = 256,
    grid = function(rows, cols) return math.min(tune.cdiv(rows * cols, 256), 4096) end,
  },
  tolerance = { abs = 0, rel = 0 },
  baseline = "copy",
  bytes = function(rows, cols) return 8 * rows * cols end,
}
