-- Each thread reads what another block wrote. No GPU holds 33 blocks on an SM.
local function all(n) return n end

return tune.kernel {
  name = "barrier",
  size = { "n" },
  sizes = "1000",
  source = [[
#include <cooperative_groups.h>
__global__ void run(const float *x, float *mid, float *y, int n) {
    auto grid = cooperative_groups::this_grid();
    for (int i = grid.thread_rank(); i < n; i += grid.size()) mid[i] = 2 * x[i];
    grid.sync();
    for (int i = grid.thread_rank(); i < n; i += grid.size()) y[i] = mid[n - 1 - i];
}
]],
  entry = "run",
  args = {
    { "x", "f32", len = all },
    { "mid", "f32", len = all, role = "scratch" },
    { "y", "f32", len = all, role = "out" },
    { "n", "i32" },
  },
  params = { BLOCKS = { 1, 2, 33 } },
  runtime = { "BLOCKS" },
  cooperative = true,
  block = 64,
  grid = function(device, BLOCKS) return device.sms * BLOCKS end,
  reference = function(x, y, n) for i = 0, n - 1 do y[i] = 2 * x[n - 1 - i] end end,
}
