-- What matmul's variants share.
local parts = {}

local STORED_AS = { tf32 = "f32", f32x3 = "f32" }

--- The type of the elements of A, B and C.
---@param type string
---@return string
function parts.element(type) return STORED_AS[type] or type end

---@param type string
---@return integer
function parts.element_bytes(type) return (type == "bf16" or type == "f16") and 2 or 4 end

--- The elements in the 16 bytes that one copy moves.
---@param type string
---@return integer
function parts.chunk(type) return 16 // parts.element_bytes(type) end

--- A constraint for the variants that compute in 32 bits, on the CUDA cores.
---@param type string
---@return boolean
function parts.on_cuda_cores(type) return type == "f32" or type == "i32" end

--- A constraint for the variants that take neither an N x K matrix B nor a bias.
---@param layout string
---@param bias boolean
---@return boolean
function parts.plain_layout(layout, bias) return layout ~= "nk" and not bias end

--- B as it is stored.
---@param layout string
---@param N integer
---@param K integer
---@return integer rows, integer cols
function parts.b_shape(layout, N, K)
  if layout == "nk" then return N, K end
  return K, N
end

--- A grid of tiles, folded into z where it is too tall for y (see common/grid.cuh).
---@param across integer
---@param down integer
---@return integer x, integer y, integer z
function parts.tile_grid(across, down)
  local layers = tune.cdiv(down, 65535)
  return across, tune.cdiv(down, layers), layers
end

--- The pitch of a matrix's copy with aligned rows (see pad_rows.cuh), or nil if it needs none.
---@param type string
---@param cols integer
---@return integer?
function parts.padded(type, cols)
  local chunk = parts.chunk(type)
  local unit = cols > 32 * chunk and 8 * chunk or chunk
  return cols % chunk ~= 0 and tune.cdiv(cols, unit) * unit or nil
end

local padded = parts.padded

---@param name string
---@param type string|function
---@param len function
---@return table
local function scratch(name, type, len) return { name, type, len = len, role = "scratch" } end

parts.padded_a = scratch("padded_a", parts.element, function(type, M, K) return M * (padded(type, K) or 0) end)
parts.padded_b = scratch("padded_b", parts.element, function(type, layout, N, K)
  local rows, cols = parts.b_shape(layout, N, K)
  return rows * (padded(type, cols) or 0)
end)

local null_bias = scratch("bias", parts.element, function() return 0 end)
null_bias.when = function(bias) return not bias end

--- A variant's `args`, with which its steps can always name "bias": a null pointer unless the spec has one.
---@param args table[]
---@return table[]
function parts.with_bias(args)
  local all = { table.unpack(args) }
  table.insert(all, null_bias)
  return all
end

--- This step and add_splits have at most a block an SM, so that they find room beside the step that they overlap.
parts.pad_rows = {
  source = "pad_rows.cu",
  entry = "pad_rows",
  when = function(type, layout, N, K) return (layout == "kn" and padded(type, N) or padded(type, K)) ~= nil end,
  args = { "a", "b", "padded_a", "padded_b", "M", "N", "K" },
  block = 1024,
  grid = function(M, N, K, device)
    return math.min(tune.cdiv(math.max(M, N) * K, 4096), tune.cdiv(device.sms, 2)), 2
  end,
}

--- Split-K. Where C has too few tiles, K is cut into as many parts as give each SM up to FILL blocks.
--- A count of parts would suit one size only; FILL carries over to sizes that were never tuned.
---@type fun(M: integer, N: integer, K: integer, BM: integer, BN: integer, FILL: integer, device: table): integer
local function splits(M, N, K, BM, BN, FILL, device)
  -- Every lookup of a new size comes here dozens of times, so this calls nothing in the usual case.
  local wanted = FILL * device.sms // ((M - 1) // BM + 1) // ((N - 1) // BN + 1)
  local worthwhile = K // 256 -- a part must repay its trip through memory
  return wanted > 1 and worthwhile > 1 and math.min(wanted, worthwhile, 64) or 1
end

parts.count_splits = splits
parts.splits = { "splits", "i32", value = splits }

--- A constraint: FILL=1 is allowed everywhere, and another value only where it makes a difference.
---@type fun(M: integer, N: integer, K: integer, BM: integer, BN: integer, FILL: integer, device: table): boolean
function parts.fill_matters(M, N, K, BM, BN, FILL, device)
  local nearer = FILL == 0 and 1 or FILL - 1
  return FILL == 1 or splits(M, N, K, BM, BN, FILL, device) ~= splits(M, N, K, BM, BN, nearer, device)
end

--- A grid with the tiles of C along x, and the parts of K along y.
---@type fun(M: integer, N: integer, K: integer, BM: integer, BN: integer, FILL: integer, device: table): ...: integer
function parts.tiles_by_splits(M, N, K, BM, BN, FILL, device)
  return ((M - 1) // BM + 1) * ((N - 1) // BN + 1), splits(M, N, K, BM, BN, FILL, device)
end

parts.partial_sums = scratch(
  "partial_sums",
  function(type) return type == "i32" and type or "f32" end,
  function(M, N, K, BM, BN, FILL, device)
    local count = splits(M, N, K, BM, BN, FILL, device)
    return count > 1 and count * M * N or 0
  end
)

parts.add_splits = {
  source = "add_splits.cu",
  entry = "add_splits",
  when = function(M, N, K, BM, BN, FILL, device) return splits(M, N, K, BM, BN, FILL, device) > 1 end,
  overlap = true,
  args = { "partial_sums", "c", "M", "N", "splits", "bias" },
  block = 512,
  grid = function(M, N, device) return math.min(tune.cdiv(M * N, 512), device.sms) end,
}

return parts
