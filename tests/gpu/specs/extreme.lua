return tune.kernel {
  name = "extreme",
  size = { "n" },
  options = { least = { false, true } },
  defines = { LEAST = function(least) return least end },
  source = "extreme.cu",
  args = {
    { "x", "u32", len = function(n) return n end, fill = { min = 5, max = 1000 } },
    { "running", "u32", len = 1, role = "scratch" },
    { "result", "u32", len = 1, role = "out" },
    { "n", "i32" },
  },
  params = { STARTS = { 0, 1 } },
  runtime = { "STARTS" },
  steps = {
    { entry = "start", args = { "running" }, block = 1, grid = 1, when = function(STARTS) return STARTS == 1 end },
    { entry = "extreme", args = { "x", "running", "n" }, block = 256, grid = 1 },
    { entry = "finish", args = { "running", "result" }, block = 1, grid = 1 },
  },
  default = { STARTS = 1 },
}
