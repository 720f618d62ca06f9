-- The spaces of wgmma.cu and wgmma_tf32.cu. Both lay shared memory out as in hopper/pipeline.cuh.
local parts = require "parts"
local element_bytes, padded = parts.element_bytes, parts.padded

local LINE = 128 -- bytes: a cache line, and a row of a tile in shared memory
local BARRIER_BYTES = 1024
local MOST_STAGES = 8 -- each takes time to set up, and these keep enough bytes in flight
local SHARED_BYTES = 227 * 1024

---@param type string
---@return integer
local function k_per_stage(type) return LINE // element_bytes(type) end

--- The bytes in a row of the boxes that B's and C's tiles are cut into.
---@param type string
---@param BN integer
---@return integer
local function box_row_bytes(type, BN) return BN * element_bytes(type) % LINE == 0 and LINE or LINE // 2 end

--- Boxes of C that a warp of wgmma.cu can have on their way out.
---@param BN integer
---@param WHOLE_TILE integer
---@return integer
local function slots(BN, WHOLE_TILE)
  local boxes = 2 * BN // box_row_bytes("bf16", BN)
  return WHOLE_TILE == 1 and boxes or math.min(boxes, 2)
end

--- As many stages as fit, and the shared memory that it comes to.
---@param stage_bytes integer
---@param other_bytes integer
---@return integer stages, integer bytes
local function ring(stage_bytes, other_bytes)
  local stages = math.min(MOST_STAGES, (SHARED_BYTES - BARRIER_BYTES - other_bytes) // stage_bytes)
  return stages, BARRIER_BYTES + stages * stage_bytes + other_bytes
end

---@param BM integer
---@param BN integer
---@param WHOLE_TILE integer
---@return integer stages, integer bytes
local function ring_16_bit(BM, BN, WHOLE_TILE)
  return ring((BM + BN) * LINE, BM * slots(BN, WHOLE_TILE) * box_row_bytes("bf16", BN))
end

---@param type string
---@param BM integer
---@param BN integer
---@return integer stages, integer bytes
local function ring_32_bit(type, BM, BN) return ring(((type == "f32x3" and 2 or 1) * BM + BN) * LINE, 0) end

--- The fewest blocks that finish in as few rounds as one on every SM would. Clusters of four cannot
--- use every SM, and how many fit differs from chip to chip, so those take one job each.
---@return integer
local function blocks(M, N, K, BM, BN, CLUSTER_M, CLUSTER_N, FILL, device)
  local tiles = tune.cdiv(M, BM * CLUSTER_M) * tune.cdiv(N, BN * CLUSTER_N)
  local count, cluster = tiles * parts.count_splits(M, N, K, BM, BN, FILL, device), CLUSTER_M * CLUSTER_N
  local rounds = cluster > 2 and 1 or tune.cdiv(count, math.max(1, device.sms // cluster))
  return tune.cdiv(count, rounds) * cluster
end

--- How the 32-bit kernel's factors are read: rounded for tf32, and whole for f32x3.
---@param type string
---@return string?
local function read_as(type) return type == "tf32" and "tf32" or nil end

---@return table[]
local function inputs()
  return {
    parts.padded_a,
    parts.padded_b,
    parts.partial_sums,
    parts.splits,
    {
      "a_map",
      "tensor_map",
      of = function(type, K) return padded(type, K) and "padded_a" or "a" end,
      shape = function(M, K) return K, M end,
      strides = function(type, K) return padded(type, K) or K end,
      box = function(type, BM, CLUSTER_N) return k_per_stage(type), BM // CLUSTER_N end,
      swizzle = LINE,
      as = read_as,
      l2_promotion = 256, -- the next stage wants the next line
    },
    {
      "b_map",
      "tensor_map",
      of = function(type, N) return padded(type, N) and "padded_b" or "b" end,
      shape = function(N, K) return N, K end,
      strides = function(type, N) return padded(type, N) or N end,
      box = function(type, BN, CLUSTER_M)
        return box_row_bytes(type, BN) // element_bytes(type), k_per_stage(type) // CLUSTER_M
      end,
      swizzle = box_row_bytes,
      as = read_as,
    },
  }
end

local c_map = {
  "c_map",
  "tensor_map",
  of = function(type, N) return not padded(type, N) and "c" or nil end,
  shape = function(M, N) return N, M end,
  box = function(type, BN) return box_row_bytes(type, BN) // 2, 16 end,
  swizzle = box_row_bytes,
}

--- Gives a variant what the two have in common, around its own step.
---@param variant table
---@param multiply table
---@return table
local function on_hopper(variant, multiply)
  variant.params.CLUSTER_M, variant.params.CLUSTER_N = { 1, 2 }, { 1, 2 }
  variant.params.FILL = { 0, 1 }
  variant.runtime = { "FILL" }
  variant.args = parts.with_bias(variant.args)
  for _, constraint in ipairs {
    function(device) return device.cc == 90 end,
    -- TMA's coordinates are 32-bit, and a cluster's last tile reaches past the matrix.
    function(M, N, K) return math.max(M, N, K) < (1 << 31) - 1024 end,
    parts.fill_matters,
    parts.plain_layout,
  } do
    table.insert(variant.constraints, constraint)
  end
  multiply.grid, multiply.overlap = blocks, true
  multiply.cluster = function(CLUSTER_M, CLUSTER_N) return CLUSTER_M * CLUSTER_N end
  variant.steps = { parts.pad_rows, multiply, parts.add_splits }
  return variant
end

local args_16_bit = inputs()
table.insert(args_16_bit, c_map)

local wgmma = on_hopper({
  name = "wgmma",
  source = "wgmma.cu",
  args = args_16_bit,
  params = { BM = { 64, 128, 192 }, BN = tune.range(32, 256, 32), WHOLE_TILE = { 0, 1 } },
  constraints = {
    function(type) return element_bytes(type) == 2 end,
    -- Three consumers have 128 registers a thread, and a thread keeps BN / 2 sums.
    function(BM, BN) return BM <= 128 or BN <= 192 end,
    -- A narrow tile is staged whole anyway.
    function(BN, WHOLE_TILE) return WHOLE_TILE == 1 or slots(BN, 1) > 2 end,
  },
  defines = function(BM, BN, WHOLE_TILE)
    return { CONSUMERS = BM // 64, SLOTS = slots(BN, WHOLE_TILE), STAGES = (ring_16_bit(BM, BN, WHOLE_TILE)) }
  end,
}, {
  entry = "matmul_wgmma",
  args = { "a_map", "b_map", "c_map", "c", "partial_sums", "M", "N", "K", "splits" },
  block = function(BM) return 2 * BM + 32 end,
  shared = function(BM, BN, WHOLE_TILE) return (select(2, ring_16_bit(BM, BN, WHOLE_TILE))) end,
})

local wgmma_tf32 = on_hopper({
  name = "wgmma_tf32",
  source = "wgmma_tf32.cu",
  args = inputs(),
  params = { BM = { 16, 32, 64, 96, 128, 160, 192, 224, 256 }, BN = { 64, 128 } },
  constraints = {
    function(type) return type == "tf32" or type == "f32x3" end,
    -- f32x3 keeps each sum twice, and a thread has room for 128.
    function(type, BM) return type ~= "f32x3" or BM <= 128 end,
  },
  defines = function(type, BM, BN) return { CONSUMERS = BN // 64, STAGES = (ring_32_bit(type, BM, BN)) } end,
}, {
  entry = "matmul_wgmma_tf32",
  args = { "a_map", "b_map", "c", "partial_sums", "M", "N", "K", "splits" },
  block = function(BN) return 2 * BN + 128 end,
  shared = function(type, BM, BN) return (select(2, ring_32_bit(type, BM, BN))) end,
})

return { wgmma = wgmma, wgmma_tf32 = wgmma_tf32 }
