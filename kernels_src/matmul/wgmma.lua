-- The spaces of wgmma.cu and wgmma_tf32.cu.
local hopper = require "hopper"
local parts = require "parts"
local cdiv, LINE, ring, box_row_bytes = tune.cdiv, hopper.LINE, hopper.ring, hopper.box_row_bytes

---@param type string
---@return boolean
local function has_16_bits(type) return parts.element_bytes(type) == 2 end

--- Boxes of C that a warp of wgmma.cu can have on their way out.
---@param BN integer
---@param WHOLE_TILE integer
---@return integer
local function slots(BN, WHOLE_TILE)
  local boxes = 2 * BN // box_row_bytes("bf16", BN)
  return WHOLE_TILE == 1 and boxes or math.min(boxes, 2)
end

---@param BM integer
---@param BN integer
---@param WHOLE_TILE integer
---@return integer stages, integer bytes
local function ring_16_bit(BM, BN, WHOLE_TILE)
  local stages, bytes = ring((BM + BN) * LINE, BM * slots(BN, WHOLE_TILE) * box_row_bytes("bf16", BN))
  return stages, bytes
end

local wgmma = hopper.complete({
  name = "wgmma",
  source = "wgmma.cu",
  params = {
    BM = { 64, 128, 192 },
    BN = tune.range(32, 256, 32),
    WHOLE_TILE = { 0, 1 },
    CLUSTER_M = { 1, 2 },
    CLUSTER_N = { 1, 2 },
  },
  constraints = {
    has_16_bits,
    parts.plain_layout,
    -- Three consumers have 128 registers a thread, and a thread keeps BN / 2 sums.
    function(BM, BN) return BM <= 128 or BN <= 192 end,
    -- A narrow tile is staged whole anyway.
    function(BN, WHOLE_TILE) return WHOLE_TILE == 1 or slots(BN, 1) > 2 end,
  },
  defines = function(BM, BN, WHOLE_TILE)
    local stages = ring_16_bit(BM, BN, WHOLE_TILE)
    return { SWAPPED = 0, CONSUMERS = BM // 64, SLOTS = slots(BN, WHOLE_TILE), STAGES = stages }
  end,
}, {
  entry = "matmul_wgmma",
  block = function(BM) return 2 * BM + 32 end,
  shared = function(BM, BN, WHOLE_TILE) return (select(2, ring_16_bit(BM, BN, WHOLE_TILE))) end,
}, function(type, BN) return box_row_bytes(type, BN) // 2, 16 end)

--- The rows of the boxes in which a swapped tile is stored: at most 64, and as even as can be.
---@param BM integer
---@return integer
local function box_rows(BM) return 8 * cdiv(BM // 8, cdiv(BM, 64)) end

--- The slabs of 64 columns that a consumer of a swapped tile multiplies.
---@param BN integer
---@param ALTERNATE integer
---@return integer
local function slabs(BN, ALTERNATE) return (BN == 256 or ALTERNATE == 1) and 2 or 1 end

--- A consumer has two slots for boxes of C, and more where the stages leave room.
---@param BM integer
---@param BN integer
---@param ALTERNATE integer
---@return table<string, integer> macros, integer bytes
local function swapped_layout(BM, BN, ALTERNATE)
  local consumers = BN == 256 and 2 or BN // 64
  local boxes, slot = cdiv(BM, 64) * slabs(BN, ALTERNATE), consumers * box_rows(BM) * LINE
  local least = math.min(boxes, 2)
  local stages, bytes, spare = ring((BM + BN) * LINE, least * slot)
  local more = math.min(boxes - least, spare // slot)
  return { SWAPPED = 1, CONSUMERS = consumers, BOX_ROWS = box_rows(BM), SLOTS = least + more, STAGES = stages },
    bytes + more * slot
end

--- Whether the tile's height is worth a try. Of the heights that take as many rounds, the lowest is the fastest.
--- A few round ones are allowed at every size, for split K and for sizes that were never tuned.
---@type fun(M: integer, N: integer, BM: integer, BN: integer, CLUSTER_M: integer, CLUSTER_N: integer, device: table)
local function height_fits(M, N, BM, BN, CLUSTER_M, CLUSTER_N, device)
  local blocks = CLUSTER_M * CLUSTER_N
  if blocks <= 2 and (BM % 64 == 0 and BM < M + 64 or M <= BM and BM < M + 8) then return true end
  if BM * (CLUSTER_M - 1) >= M or BN * (CLUSTER_N - 1) >= N then return false end
  local across, at_once = (N - 1) // (BN * CLUSTER_N) + 1, hopper.clusters_at_once(blocks, device)
  local rounds = (((M - 1) // (BM * CLUSTER_M) + 1) * across - 1) // at_once + 1
  -- Several rounds leave no excuse for small tiles, or for clusters that do not use every SM.
  if rounds > 1 and (blocks > 2 or BM * BN < 128 * 96) then return false end
  return BM == 8 or ((M - 1) // ((BM - 8) * CLUSTER_M) + 1) * across > rounds * at_once
end

local wgmma_swapped = hopper.complete({
  name = "wgmma_swapped",
  source = "wgmma.cu",
  params = {
    BM = tune.range(8, 256, 8),
    BN = tune.range(64, 256, 64),
    ALTERNATE = { 0, 1 },
    CLUSTER_M = { 1, 2, 4 },
    CLUSTER_N = { 1, 2, 4 },
  },
  constraints = {
    has_16_bits,
    -- A thread keeps BM / 2 sums for each 64 columns. Three consumers have 128 registers, and two have 232.
    function(BM, BN, ALTERNATE) return BM <= (slabs(BN, ALTERNATE) == 2 and 200 or BN == 192 and 192 or 256) end,
    -- Consumers can alternate only where a block has several tiles. K is then never split.
    function(M, N, BM, BN, ALTERNATE, device)
      return ALTERNATE == 0 or BN == 128 and BM >= 96 and cdiv(M, BM) * cdiv(N, BN) > device.sms
    end,
    function(CLUSTER_M, CLUSTER_N) return CLUSTER_M * CLUSTER_N <= 8 end,
    height_fits,
  },
  defines = function(BM, BN, ALTERNATE) return (swapped_layout(BM, BN, ALTERNATE)) end,
}, {
  entry = "matmul_wgmma",
  block = function(BN, ALTERNATE) return slabs(BN, ALTERNATE) == 2 and 384 or 2 * BN + 32 end,
  shared = function(BM, BN, ALTERNATE) return (select(2, swapped_layout(BM, BN, ALTERNATE))) end,
}, function(BM) return 64, box_rows(BM) end)

---@param type string
---@param BM integer
---@param BN integer
---@return integer stages, integer bytes, integer spare
local function ring_32_bit(type, BM, BN) return ring(((type == "f32x3" and 2 or 1) * BM + BN) * LINE, 0) end

local wgmma_tf32 = hopper.complete({
  name = "wgmma_tf32",
  source = "wgmma_tf32.cu",
  params = {
    BM = { 16, 32, 64, 96, 128, 160, 192, 224, 256 },
    BN = { 64, 128 },
    CLUSTER_M = { 1, 2 },
    CLUSTER_N = { 1, 2 },
  },
  constraints = {
    function(type) return type == "tf32" or type == "f32x3" end,
    -- f32x3 keeps each sum twice, and a thread has room for 128.
    function(type, BM) return type ~= "f32x3" or BM <= 128 end,
  },
  defines = function(type, BM, BN) return { CONSUMERS = BN // 64, STAGES = (ring_32_bit(type, BM, BN)) } end,
}, {
  entry = "matmul_wgmma_tf32",
  block = function(BN) return 2 * BN + 128 end,
  shared = function(type, BM, BN) return (select(2, ring_32_bit(type, BM, BN))) end,
})

return { wgmma = wgmma, wgmma_swapped = wgmma_swapped, wgmma_tf32 = wgmma_tf32 }
