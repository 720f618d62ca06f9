-- y = (x * gain + bias) * gain + 3, in three steps that are compiled apart.
return tune.kernel {
  name = "apart",
  size = "n",
  sizes = "1000",
  source = "apart.cu",
  defines = { EXTRA = 0 },
  args = {
    { "x", "f32", shape = { "n" } },
    { "y", "f32", shape = { "n" }, role = "out" },
    { "n", "i32" },
    { "bias", "f32", len = 1, fill = 5, symbol = true },
    { "gain", "f32", len = 1, fill = 2, symbol = true },
  },
  params = { BN = { 32, 64, 128 } },
  block = function(BN) return BN end,
  grid = function(n, BN) return tune.cdiv(n, BN) end,
  steps = {
    { source = "apart_step.cu", entry = "scale" },
    { entry = "shift", args = { "y", "n" } },
    { source = "apart_step.cu", entry = "scale", defines = { EXTRA = 3 }, args = { "y", "y", "n" } },
  },
  reference = function(x, y, n)
    for i = 0, n - 1 do
      y[i] = (x[i] * 2 + 5) * 2 + 3
    end
  end,
}
