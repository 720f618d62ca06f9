-- The textbook variants.
local parts = require "parts"
local element, tile_grid = parts.element, parts.tile_grid

---@param BX integer
---@param BY integer
---@return integer x, integer y
local function block(BX, BY) return BX, BY end

--- A thread for each element of C, with its columns along x.
---@type fun(M: integer, N: integer, BX: integer, BY: integer): ...: integer
local function grid(M, N, BX, BY) return tile_grid(tune.cdiv(N, BX), tune.cdiv(M, BY)) end

local naive = {
  name = "naive",
  source = "naive.cu",
  entry = "matmul_naive",
  params = { BX = tune.pow2(8, 64), BY = tune.pow2(4, 32), ROWS_ALONG_X = { 0, 1 } },
  constraints = {
    -- Smaller blocks share too little through the cache; larger ones cannot launch.
    function(BX, BY) return BX * BY >= 128 and BX * BY <= 1024 end,
    -- Every row that a warp spans costs a cache access a load, so wide blocks are hopeless.
    function(BX, ROWS_ALONG_X) return ROWS_ALONG_X == 0 or BX <= 16 end,
  },
  block = block,
  grid = function(M, N, BX, BY, ROWS_ALONG_X)
    local width, height = N, M
    if ROWS_ALONG_X == 1 then width, height = M, N end
    return tile_grid(tune.cdiv(width, BX), tune.cdiv(height, BY))
  end,
}

local bt = { "bt", element, len = function(N, K) return N * K end, role = "scratch" }

local transpose_b = {
  entry = "transpose_b",
  args = { "b", "bt", "K", "N" },
  block = function() return 32, 8 end,
  grid = function(N, K) return tile_grid(tune.cdiv(N, 32), tune.cdiv(K, 32)) end,
}

local transposed = {
  name = "transposed",
  source = "transposed.cu",
  args = { bt },
  params = { BX = tune.pow2(4, 16), BY = tune.pow2(8, 32), WIDTH = { 1, 4 } },
  constraints = {
    parts.on_cuda_cores,
    parts.plain_layout,
    -- Smaller blocks share too little through the cache.
    function(BX, BY) return BX * BY >= 128 end,
  },
  steps = {
    transpose_b,
    {
      entry = "multiply_rows",
      args = { "a", "bt", "c", "M", "N", "K" },
      block = block,
      grid = grid,
    },
  },
}

local tiled = {
  name = "tiled",
  source = "tiled.cu",
  entry = "matmul_tiled",
  params = { BX = { 16, 32 }, BY = tune.pow2(8, 32), BK = tune.pow2(16, 64) },
  constraints = {
    parts.on_cuda_cores,
    parts.plain_layout,
    -- Every thread copies the same number of elements of each tile.
    function(BX, BY, BK) return BK >= BX and BK >= BY end,
  },
  block = block,
  grid = grid,
}

local nested = {
  name = "nested",
  source = "nested.cu",
  flags = "-rdc=true",
  args = { bt },
  params = { PARENTS = { 32, 128 }, CHILDREN = { 32, 128 } },
  constraints = {
    parts.on_cuda_cores,
    parts.plain_layout,
    -- Every child may be pending at once, and launches fail past the runtime's 2,048.
    function(M, N) return M * N <= 1024 end,
  },
  steps = {
    transpose_b,
    {
      entry = "launch_products",
      args = { "a", "bt", "c", "M", "N", "K" },
      block = function(PARENTS) return PARENTS end,
      grid = function(M, N, PARENTS) return tune.cdiv(M * N, PARENTS) end,
    },
  },
}

return { naive = naive, transposed = transposed, tiled = tiled, nested = nested }
