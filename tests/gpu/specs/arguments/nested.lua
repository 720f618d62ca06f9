-- The float2 and the alignas put members where a flat struct would not have them.
local function all(n) return n end

return tune.kernel {
  name = "nested",
  size = { "n" },
  sizes = "1000",
  source = [[
struct Job { int repeats; float2 shift; char sign; alignas(16) short weights[3]; float *y; };
__global__ void run(Job job, int n) {
    const int i = blockIdx.x * THREADS + threadIdx.x;
    if (i < n) job.y[i] = job.sign * (job.repeats * job.shift.x + 100 * job.shift.y + 1000 * job.weights[i % 3]);
}
]],
  entry = "run",
  args = {
    { "job", "struct", members = {
      { "repeats", "i32", value = 2 },
      { "shift", "struct", members = { { "x", "f32", value = 3 }, { "y", "f32", value = 5 } } },
      { "sign", "i8", value = -1 },
      { "weights", "i16", count = 3, value = { 1, 2, 3 } },
      { "y", "f32", len = all, role = "out" } } },
    { "n", "i32" },
  },
  params = { THREADS = { 64, 128 } },
  block = function(THREADS) return THREADS end,
  grid = function(n, THREADS) return tune.cdiv(n, THREADS) end,
  reference = function(job_y, n) for i = 0, n - 1 do job_y[i] = -506 - 1000 * (i % 3 + 1) end end,
}
