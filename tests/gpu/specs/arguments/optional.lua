-- Buffers that are aligned only as floats are, and one that may be null. The baseline is a kernel.
local function all(n) return n end

return tune.kernel {
  name = "optional",
  size = { "n" },
  sizes = "1000",
  source = [[
__global__ void run(const float *x, const float *s, float *y, int n) {
    const int i = blockIdx.x * THREADS + threadIdx.x;
    if (i < n) y[i] = x[i] * (s ? *s : 1);
}
__global__ void alone(const float *x, const float *s, float *y, int n) {
    for (int i = 0; i < n; i++) y[i] = x[i] * (s ? *s : 1);
}
]],
  entry = "run",
  args = {
    { "x", "f32", len = all, align = 4 },
    { "s", "f32", len = 1, optional = true },
    { "y", "f32", len = all, role = "out", align = 4 },
    { "n", "i32" },
  },
  params = { THREADS = { 64, 128 } },
  block = function(THREADS) return THREADS end,
  grid = function(n, THREADS) return tune.cdiv(n, THREADS) end,
  reference = function(x, s, y, n) for i = 0, n - 1 do y[i] = x[i] * (s and s[0] or 1) end end,
  baseline = { name = "alone", entry = "alone", block = 1, grid = 1 },
}
