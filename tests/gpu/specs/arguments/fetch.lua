-- A texture of linear memory.
local function all(n) return n end

return tune.kernel {
  name = "fetch",
  size = { "n" },
  sizes = "1000",
  source = [[
__global__ void run(cudaTextureObject_t x, float *y, int n) {
    const int i = blockIdx.x * THREADS + threadIdx.x;
    if (i < n) y[i] = tex1Dfetch<float>(x, n - 1 - i);
}
]],
  entry = "run",
  args = {
    { "x", "f32", len = all, texture = true },
    { "y", "f32", len = all, role = "out" },
    { "n", "i32" },
  },
  params = { THREADS = { 64, 128 } },
  block = function(THREADS) return THREADS end,
  grid = function(n, THREADS) return tune.cdiv(n, THREADS) end,
  reference = function(x, y, n) for i = 0, n - 1 do y[i] = x[n - 1 - i] end end,
}
