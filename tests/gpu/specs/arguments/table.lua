-- A table of two inputs, and a table of one output.
local function all(n) return n end

return tune.kernel {
  name = "table",
  size = { "n" },
  sizes = "1000",
  source = [[
__global__ void run(const float *const *rows, float *y[], int n) {
    const int i = blockIdx.x * THREADS + threadIdx.x;
    if (i < n) y[0][i] = rows[0][i] - 3 * rows[1][i];
}
]],
  entry = "run",
  args = {
    { "rows", "f32", len = function(n) return 2 * n end, pointers = 2 },
    { "y", "f32", len = all, role = "out", pointers = 1 },
    { "n", "i32" },
  },
  params = { THREADS = { 64, 128 } },
  block = function(THREADS) return THREADS end,
  grid = function(n, THREADS) return tune.cdiv(n, THREADS) end,
  reference = function(rows, y, n) for i = 0, n - 1 do y[i] = rows[i] - 3 * rows[n + i] end end,
}
