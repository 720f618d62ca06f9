-- Pointers and numbers in a __constant__ struct.
local function all(n) return n end

return tune.kernel {
  name = "constant",
  size = { "n" },
  sizes = "1000",
  source = [[
struct Cells { float gain; float2 shift; const float *x; float *y; };
__constant__ Cells cells;
__global__ void run(int n) {
    const int i = blockIdx.x * THREADS + threadIdx.x;
    if (i < n) cells.y[i] = cells.gain * cells.x[i] + cells.shift.y;
}
]],
  entry = "run",
  args = {
    { "cells", "struct", symbol = true, members = {
      { "gain", "f32", value = 2 },
      { "shift", "f32", count = 2, value = { 3, 5 } },
      { "x", "f32", len = all },
      { "y", "f32", len = all, role = "out" } } },
    { "n", "i32" },
  },
  params = { THREADS = { 64, 128 } },
  block = function(THREADS) return THREADS end,
  grid = function(n, THREADS) return tune.cdiv(n, THREADS) end,
  reference = function(cells_x, cells_y, n) for i = 0, n - 1 do cells_y[i] = 2 * cells_x[i] + 5 end end,
}
