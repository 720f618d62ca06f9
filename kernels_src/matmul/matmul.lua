-- C = A * B, row-major: A is M x K and B is K x N. For a linear layer, B may be stored as N x K, and a bias
-- added to each row of C. The variants that suit the options compete in one search.
local parts = require "parts"
local element, plain_layout = parts.element, parts.plain_layout
local hopper = require "wgmma"
local plain = require "plain"

--- Zero-mean floats, or integers over their whole range, so that the arithmetic wraps.
---@param type string
---@return { min: number, max: number }
local function contents(type)
  return type == "i32" and { min = -(1 << 31), max = (1 << 31) - 1 } or { min = -1, max = 1 }
end

--- The largest error that the type's arithmetic explains, for factors from -1 to 1.
---@param type string
---@param K integer
---@param bias boolean?
---@return { abs: number, rel: number }
local function tolerance(type, K, bias)
  if bias then K = K + 1 end -- it is one more term of the sum
  -- Adding in order is the least exact way: K roundings of a sum that wanders to about sqrt(K) / 3 leave
  -- a typical error of 0.1 * K * 2^-24, and the worst of a billion elements stays under half of this bound.
  local rounded = 4 * K * 2 ^ -24
  -- Tensor cores cut a sum off towards zero, so their errors do not cancel.
  local cut_off = rounded * (1 + math.sqrt(K) / 32)
  return ({
    i32 = { abs = 0, rel = 0 },
    f32 = { abs = rounded, rel = 0 },
    f32x3 = { abs = rounded, rel = 0 },
    -- Factors of 11 bits leave a typical error of 1e-4 * sqrt(K), and a relative one if they are cut off.
    tf32 = { abs = cut_off + math.sqrt(K) * 2 ^ -10, rel = 2 ^ -10 },
    -- Two sums that all but agree can round to neighbouring values.
    f16 = { abs = cut_off, rel = 2 ^ -10 },
    bf16 = { abs = cut_off, rel = 2 ^ -7 },
  })[type]
end

return tune.kernel {
  name = "matmul",
  summary = "matrix product C = A * B, row-major",
  size = { "M", "N", "K" },
  sizes = "256..4096",
  options = {
    type = { "f32", "i32", "bf16", "f16", "tf32", "f32x3" },
    layout = { "kn", "nk" },
    bias = { false, true },
  },
  defines = function(type, layout, bias)
    return {
      INTEGER = type == "i32",
      BF16 = type == "bf16",
      F16 = type == "f16",
      F32X3 = type == "f32x3",
      B_NK = layout == "nk" or nil,
      BIAS = bias or nil,
    }
  end,
  args = {
    { "a", element, shape = { "M", "K" }, fill = contents },
    { "b", element, len = function(N, K) return N * K end, shape = parts.b_shape, fill = contents },
    { "c", element, shape = { "M", "N" }, role = "out" },
    { "M", "i32" },
    { "N", "i32" },
    { "K", "i32" },
    -- Specs that change this one find arguments, variants and parameters by their places, so new ones go last.
    { "bias", element, shape = { "N" }, fill = contents, when = function(bias) return bias end, before = "c" },
  },
  variants = {
    plain.naive,
    plain.transposed,
    plain.tiled,
    require "register",
    require "pipelined",
    plain.nested,
    require "mma",
    hopper.wgmma,
    hopper.wgmma_tf32,
    hopper.wgmma_swapped,
    require "thin",
  },
  default = { variant = "naive", BX = 16, BY = 16, ROWS_ALONG_X = 0 },
  reference = {
    source = "reference.cu",
    entry = "matmul_reference",
    steps = function(layout, bias)
      return not plain_layout(layout, bias) and { { source = "reference_linear.cu" } } or nil
    end,
    block = function() return 32, 8 end,
    grid = function(M, N) return tune.cdiv(N, 32), math.min(tune.cdiv(M, 8), 65535) end,
    by_rows = { "M", "a", "c" },
  },
  tolerance = tolerance,
  baseline = function(type, M, N, K, layout, bias)
    local gemm = { call = "gemm", a = "a", b = "b", c = "c", m = M, n = N, k = K, tf32 = type == "tf32" }
    gemm.transposed_b, gemm.bias = layout == "nk", bias and "bias" or nil
    return type ~= "i32" and gemm or nil
  end,
  flops = function(M, N, K) return 2.0 * M * N * K end,
  recording = function(type, layout, bias)
    return type == "f32" and plain_layout(layout, bias) and "f32.csv" or nil
  end,
}
