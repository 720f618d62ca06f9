-- The kernel that autotune.c tunes. It has no reference, since that program gives the right output.

---@param n integer
---@return integer
local function elements(n) return n end

return tune.kernel {
  name = "axpy",
  size = { "n" },
  source = "axpy.cu",
  entry = "axpy",
  args = {
    { "a", "f32", value = 1 },
    { "x", "f32", len = elements },
    { "y", "f32", len = elements, role = "inout" },
    { "n", "i32" },
  },
  params = { THREADS = { 128, 256, 512 }, ITEMS = { 1, 2, 4 }, BUG = { 0, 1, 2 } },
  -- One configuration for each bug is enough to show it.
  constraints = {
    function(BUG, THREADS, ITEMS) return BUG == 0 or (THREADS == 128 and ITEMS == 1) end,
  },
  block = function(THREADS) return THREADS end,
  grid = function(n, THREADS, ITEMS) return tune.cdiv(n, THREADS * ITEMS) end,
  default = { THREADS = 128, ITEMS = 1, BUG = 0 },
  bytes = function(n) return 12 * n end,
}
