-- CUDA arrays in one to three dimensions: a wrap, a linear filter at a border, and a clamp.
local function all(n) return n end

return tune.kernel {
  name = "arrays",
  size = { "n" },
  sizes = "1000",
  source = [[
__global__ void run(cudaTextureObject_t line, cudaTextureObject_t plane, cudaTextureObject_t cube, float *y, int n) {
    const int i = blockIdx.x * THREADS + threadIdx.x;
    if (i < n)
        y[i] = tex1D<float>(line, (i % 32 + 0.5f) / 8) + tex2D<float>(plane, i % 8, 1.5f) +
               tex3D<float2>(cube, 1.5f, 2.5f, i % 8 + 0.5f).y;
}
]],
  entry = "run",
  args = {
    { "line", "f32", len = 8, texture = { shape = 8, address = "wrap", normalized = true } },
    { "plane", "f32", len = 24, texture = { shape = { 8, 3 }, filter = "linear", address = "border" } },
    { "cube", "u8", len = 2 * 24, texture = { shape = { 2, 3, 4 }, channels = 2, as_float = true } },
    { "y", "f32", len = all, role = "out", tolerance = { abs = 1e-4 } },
    { "n", "i32" },
  },
  params = { THREADS = { 64, 128 } },
  block = function(THREADS) return THREADS end,
  grid = function(n, THREADS) return tune.cdiv(n, THREADS) end,
  reference = function(line, plane, cube, y, n)
    for i = 0, n - 1 do
      local x = i % 8
      local between = ((x > 0 and plane[7 + x] or 0) + plane[8 + x]) / 2
      y[i] = line[x] + between + cube[2 * (6 * math.min(x, 3) + 5) + 1] / 255
    end
  end,
}
