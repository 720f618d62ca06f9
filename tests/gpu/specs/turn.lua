-- Turns the masked elements, conjugates all, and flags those that were in the right half plane.
-- HOW = 0 and 1 are right, and round differently. The default serves as the reference.
local function all(n) return n end
local function complex(type) return type end

return tune.kernel {
  name = "turn", size = { "n" }, entry = "turn",
  options = { type = { "c64", "c128" } },
  defines = function(type) return { PAIR = type == "c64" and "float2" or "double2" } end,
  source = [[
__global__ void turn(const PAIR *x, const bool *mask, PAIR *y, bool *is_right, float2 phase,
                     bool conjugate, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  PAIR z = x[i];
  if (HOW != 4 || z.x > 0) is_right[i] = z.x > 0;
  if (mask[i] || HOW == 2) z = {z.x * phase.x - z.y * phase.y, z.x * phase.y + z.y * phase.x};
  if (HOW == 1) z = {(z.x + z.y) - z.y, z.y};
  y[i].x = z.x;
  if (HOW != 3 || i < n - 1) y[i].y = conjugate && HOW != 5 ? -z.y : z.y;
}]],
  args = {
    { "x", complex, len = all },
    { "mask", "bool", len = all },
    { "y", complex, len = all, role = "out" },
    { "is_right", "bool", len = all, role = "out" },
    { "phase", "c64", value = { 0.5, 2 } },
    { "conjugate", "bool", value = true },
    { "n", "i32" },
  },
  params = { HOW = { 0, 1, 2, 3, 4, 5 } }, default = { HOW = 0 },
  block = 256, grid = function(n) return tune.cdiv(n, 256) end,
}
