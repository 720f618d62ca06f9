-- Scales floats to an 8-bit type. HOW = 0 and 1 are right, and round differently.
local function all(n) return n end
local largest = { e4m3 = 448, e5m2 = 57344 }

local function in_lua(y, x, scale, n)
  for i = 0, n - 1 do y[i] = x[i] / scale end
end

return tune.kernel {
  name = "quantize", size = { "n" }, entry = "quantize",
  options = { type = { "e4m3", "e5m2" } },
  defines = function(type) return { FP8 = "__nv_fp8_" .. type, STEP = type == "e4m3" and 0.125 or 0.25 } end,
  source = [[
#include <cuda_bf16.h>
#include <cuda_fp8.h>
__global__ void quantize(FP8 *y, const float *x, float scale, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n - (HOW == 4) + (HOW == 5)) return;
  const float exact = x[i] / scale;
  FP8 result(HOW == 1 ? float(__nv_bfloat16(exact)) : HOW == 3 ? exact * float(1 - STEP / 2) : exact);
  if (HOW == 2 && result.__x == FP8(1e9f).__x) result.__x++; // overflows, and does not saturate
  y[i] = result;
}]],
  args = {
    { "y", function(type) return type end, len = all, role = "out" },
    { "x", "f32", len = all, fill = { min = -1.25, max = 1.25 } },
    { "scale", "f32", value = function(type) return 1 / largest[type] end },
    { "n", "i32" },
  },
  params = { HOW = { 0, 1, 2, 3, 4, 5 } }, default = { HOW = 0 },
  block = 256, grid = function(n) return n // 256 + 1 end,
  reference = in_lua,
}
