-- What the variants for Hopper share: shared memory as in hopper/pipeline.cuh, and a grid as in hopper/jobs.cuh.
local parts = require "parts"
local cdiv, element_bytes, padded, count_splits = tune.cdiv, parts.element_bytes, parts.padded, parts.count_splits
local hopper = {}

local LINE = 128 -- bytes: a cache line, and a row of a tile in shared memory
local BARRIER_BYTES = 1024
local MOST_STAGES = 16
local SHARED_BYTES = 227 * 1024

hopper.LINE = LINE

--- As many stages as fit, the shared memory that it comes to, and what is left.
---@param stage_bytes integer
---@param other_bytes integer
---@return integer stages, integer bytes, integer spare
function hopper.ring(stage_bytes, other_bytes)
  local stages = math.min(MOST_STAGES, (SHARED_BYTES - BARRIER_BYTES - other_bytes) // stage_bytes)
  local bytes = BARRIER_BYTES + stages * stage_bytes + other_bytes
  return stages, bytes, SHARED_BYTES - bytes
end

--- The bytes in a row of the boxes that B's and C's tiles are cut into.
---@param type string
---@param BN integer
---@return integer
function hopper.box_row_bytes(type, BN) return BN * element_bytes(type) % LINE == 0 and LINE or LINE // 2 end

local box_row_bytes = hopper.box_row_bytes

---@param type string
---@return integer
local function k_per_stage(type) return LINE // element_bytes(type) end

--- How many clusters run at once. A cluster lies within one group of SMs, so those of more than two blocks leave
--- some unused. How many differs from chip to chip; on those seen, 120 of 132 were left.
---@param blocks integer in a cluster
---@param device table
---@return integer
function hopper.clusters_at_once(blocks, device)
  return math.max(1, (blocks > 2 and device.sms * 10 // 11 or device.sms) // blocks)
end

--- A function of M, N, K, BM, BN, CLUSTER_M, CLUSTER_N, FILL and the device.
---@alias GridField fun(...: any): ...: integer

--- The patches of tiles that a row of clusters take, or 0 where the grid has a block for each tile.
---@type GridField
local function patches(M, N, K, BM, BN, CLUSTER_M, CLUSTER_N, FILL, device)
  local count = ((M - 1) // (BM * CLUSTER_M) + 1) * ((N - 1) // (BN * CLUSTER_N) + 1)
  local is_one_wave = count * CLUSTER_M * CLUSTER_N <= device.sms
  return (is_one_wave or count_splits(M, N, K, BM, BN, FILL, device) > 1) and 0 or count
end

--- A row has the fewest clusters that finish in as few rounds as a block on every SM would. Since it is not known
--- how many large clusters fit, those take one patch each.
---@type GridField
local function grid(M, N, K, BM, BN, CLUSTER_M, CLUSTER_N, FILL, device)
  local count, blocks = patches(M, N, K, BM, BN, CLUSTER_M, CLUSTER_N, FILL, device), CLUSTER_M * CLUSTER_N
  if count > 0 then
    local rounds = blocks > 2 and 1 or cdiv(count, hopper.clusters_at_once(blocks, device))
    return cdiv(count, rounds) * CLUSTER_M, CLUSTER_N, 1
  end
  return cdiv(M, BM * CLUSTER_M) * CLUSTER_M,
    cdiv(N, BN * CLUSTER_N) * CLUSTER_N,
    count_splits(M, N, K, BM, BN, FILL, device)
end

---@type fun(type: string, M: integer, N: integer, K: integer, BM: integer, BN: integer, FILL: integer, device: table)
local function least_steps(type, M, N, K, BM, BN, FILL, device)
  return cdiv(K, k_per_stage(type)) // count_splits(M, N, K, BM, BN, FILL, device)
end

--- How the 32-bit kernel's factors are read: rounded for tf32, and whole for f32x3.
---@param type string
---@return string?
local function read_as(type) return type == "tf32" and "tf32" or nil end

local a_map = {
  "a_map",
  "tensor_map",
  of = function(type, K) return padded(type, K) and "padded_a" or "a" end,
  shape = function(M, K) return K, M end,
  strides = function(type, K) return padded(type, K) or K end,
  box = function(type, BM, CLUSTER_N) return k_per_stage(type), 8 * cdiv(BM, 8 * CLUSTER_N) end,
  swizzle = LINE,
  as = read_as,
  l2_promotion = 256, -- the next stage wants the next line
}

local b_map = {
  "b_map",
  "tensor_map",
  of = function(type, layout, N, K) return padded(type, layout == "nk" and K or N) and "padded_b" or "b" end,
  shape = function(layout, N, K)
    local rows, cols = parts.b_shape(layout, N, K)
    return cols, rows
  end,
  strides = function(type, layout, N, K)
    local cols = layout == "nk" and K or N
    return padded(type, cols) or cols
  end,
  box = function(type, layout, BN, CLUSTER_M)
    if layout == "nk" then return k_per_stage(type), BN // CLUSTER_M end
    return box_row_bytes(type, BN) // element_bytes(type), k_per_stage(type) // CLUSTER_M
  end,
  swizzle = box_row_bytes,
  as = read_as,
  l2_promotion = function(layout) return layout == "nk" and 256 or 128 end,
}

--- Gives a variant what all have in common, around its own step.
---@param variant table
---@param multiply table
---@param c_box function? the box of a tensor map of C, if it stores through one
---@return table
function hopper.complete(variant, multiply, c_box)
  local args = {
    parts.padded_a,
    parts.padded_b,
    parts.partial_sums,
    parts.splits,
    { "patches", "u32", value = patches },
    { "least_steps", "u32", value = least_steps },
    a_map,
    b_map,
  }
  multiply.args = { "a_map", "b_map", "c", "partial_sums", "bias", "M", "N", "K", "patches", "least_steps" }
  if c_box then
    table.insert(multiply.args, 3, "c_map")
    table.insert(args, {
      "c_map",
      "tensor_map",
      of = function(type, N) return not padded(type, N) and "c" or nil end,
      shape = function(M, N) return N, M end,
      box = c_box,
      swizzle = box_row_bytes,
    })
  end
  variant.args = parts.with_bias(args)
  variant.params.FILL = { 0, 1 }
  variant.runtime = { "FILL", "CLUSTER_M", "CLUSTER_N" }
  for _, constraint in ipairs {
    function(device) return device.cc == 90 end,
    -- TMA's coordinates are 32-bit, and a cluster's last tile reaches past the matrix.
    function(M, N, K) return math.max(M, N, K) < (1 << 31) - 1024 end,
    parts.fill_matters,
  } do
    table.insert(variant.constraints, constraint)
  end
  multiply.grid, multiply.overlap = grid, true
  multiply.cluster = function(CLUSTER_M, CLUSTER_N) return CLUSTER_M, CLUSTER_N end
  variant.steps = { parts.pad_rows, multiply, parts.add_splits }
  return variant
end

return hopper
