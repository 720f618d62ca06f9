-- How register.cu and pipelined.cu share out the product (see shares.cuh), and the steps around them.
-- Costs were fitted on an H100. They only decide what is worth a try, or plainly pays.
local parts = require "parts"
local cdiv = tune.cdiv
local shares = {}

--- In steps of one along K: what a block takes to start and end, and a part's trip through memory.
local START, TRIP = 32, 64
--- The multiply-adds that an SM could do while one more step is launched.
local LAUNCH = 570000
--- The least K of an equal part. Splitting was seen to pay only where K makes at least three of them.
local SHORTEST_PART = 128

--- Cuts the tiles that do not fill a wave of FILL blocks an SM. Gives their number, the parts of each,
--- and the length of the last part if it is a short one, or else 0.
---@type fun(M: integer, N: integer, K: integer, BM: integer, BN: integer, FILL: integer, device: table): ...: integer
local function cut(M, N, K, BM, BN, FILL, device)
  -- Every lookup of a new size comes here dozens of times, so the usual cases leave early.
  if FILL == 0 or K < 3 * SHORTEST_PART then return 0, 1, 0 end
  local sms, tiles = device.sms, ((M - 1) // BM + 1) * ((N - 1) // BN + 1)
  local slots = FILL * sms
  local tail = tiles % slots
  if tail == 0 or tiles > 28 * sms then return 0, 1, 0 end

  -- Equal parts. With less than a wave they hide latency too.
  local long = math.min(slots // tail, K // SHORTEST_PART, 64)
  local whole = (tiles - tail) // sms * K
  local equal = whole + ((tail * long - 1) // sms + 1) * K / long
  local launch, each = LAUNCH / (BM * BN), tail * (START + TRIP) / sms
  local splits, cost = 1, ((tiles - 1) // sms + 1) * K
  if long > 1 and (tail == tiles or equal + launch + long * each < 0.965 * cost) then
    splits, cost = long, equal + launch + long * each
  end

  -- Or each slot that those leave free takes a few short parts in turn, in the time of a long one.
  local free = slots - tail * long
  if 0 < free and free < tail then
    local turns = (tail - 1) // free + 1
    local short = (K - long * (turns - 1) * START) // (long * turns + 1)
    local uneven = whole + FILL * (K - short) / long + launch + (long + 1) * each
    if short >= 2 * START and uneven < 0.965 * cost then return tail, long + 1, short end
  end
  return splits > 1 and tail or 0, splits, 0
end

--- A constraint: FILL=1 is allowed everywhere, and another value only where it makes a difference.
---@type fun(M: integer, N: integer, K: integer, BM: integer, BN: integer, FILL: integer, device: table): boolean
function shares.fill_matters(M, N, K, BM, BN, FILL, device)
  if FILL == 1 then return true end
  local tail, splits, short = cut(M, N, K, BM, BN, math.max(FILL, 1), device)
  if FILL == 0 or tail == 0 then return tail > 0 end
  local other_tail, other_splits, other_short = cut(M, N, K, BM, BN, FILL - 1, device)
  return tail ~= other_tail or splits ~= other_splits or short ~= other_short
end

--- A function of M, N, K, BM, BN, FILL, the device and perhaps BK.
---@alias Field fun(...: any): any

---@type Field
local function splits(M, N, K, BM, BN, FILL, device)
  local _, count = cut(M, N, K, BM, BN, FILL, device)
  return count
end

---@type Field
local function has_tail(M, N, K, BM, BN, FILL, device) return cut(M, N, K, BM, BN, FILL, device) > 0 end

---@type Field
local function whole_tiles(M, N, K, BM, BN, FILL, device)
  return ((M - 1) // BM + 1) * ((N - 1) // BN + 1) - cut(M, N, K, BM, BN, FILL, device)
end

---@type Field
local function last_steps(M, N, K, BM, BN, FILL, device, BK)
  local _, count, short = cut(M, N, K, BM, BN, FILL, device)
  return short > 0 and (short - 1) // BK + 1 or ((K - 1) // BK + 1) // count
end

---@type Field
function shares.blocks(M, N, K, BM, BN, FILL, device)
  local tail, count = cut(M, N, K, BM, BN, FILL, device)
  return ((M - 1) // BM + 1) * ((N - 1) // BN + 1) + tail * (count - 1)
end

---@type Field
local function part_sums(M, N, K, BM, BN, FILL, device)
  local tail, count = cut(M, N, K, BM, BN, FILL, device)
  return tail * count * BM * BN
end

--- The rows of a tile that a block of add_parts takes.
---@param BM integer
---@param BN integer
---@return integer
local function added_rows(BM, BN) return math.min(BM, 1024 // BN) end

---@type Field
local function adding_blocks(M, N, K, BM, BN, FILL, device)
  return cut(M, N, K, BM, BN, FILL, device), BM // added_rows(BM, BN)
end

--- The arguments of a variant's own step. Those that every block needs for its first load come first,
--- so that they share a line of the constant cache.
---@param ... string those that follow the common ones
---@return string[]
function shares.args(...)
  local args = { "a", "b", "c", "M", "N", "K" }
  for _, name in ipairs { "whole_tiles", "b_pitch", "splits", "padded_b", "partial_sums", "last_steps", ... } do
    table.insert(args, name)
  end
  return args
end

--- Gives a variant its arguments and steps.
---@param variant table
---@param multiply table its own step
---@param bind fun(field: Field): function makes a field of the spec, which supplies FILL
---@param loss fun(BM: integer, BN: integer, BK: integer): number the part of its time that unaligned rows would add
---@return table
function shares.complete(variant, multiply, bind, loss)
  --- Whether the product reads a copy of B with aligned rows.
  ---@type fun(layout: string, M: integer, N: integer, K: integer, BM: integer, BN: integer, BK: integer, ...): boolean
  local function pads(layout, M, N, K, BM, BN, BK, device)
    if N % 4 == 0 or layout == "nk" or N >= 1 << 30 then return false end
    -- Copying an element takes as long as multiplying it by about 80 rows of A.
    return (M * loss(BM, BN, BK) - 80) * N * K > LAUNCH * device.sms
  end

  variant.args = parts.with_bias {
    {
      "padded_b",
      parts.element,
      role = "scratch",
      len = function(layout, M, N, K, BM, BN, BK, device)
        return pads(layout, M, N, K, BM, BN, BK, device) and K * parts.padded("f32", N) or 0
      end,
    },
    {
      "b_pitch",
      "i32",
      value = function(layout, M, N, K, BM, BN, BK, device)
        return pads(layout, M, N, K, BM, BN, BK, device) and parts.padded("f32", N) or layout == "nk" and K or N
      end,
    },
    { "partial_sums", parts.element, role = "scratch", len = bind(part_sums) },
    { "whole_tiles", "i32", value = bind(whole_tiles) },
    { "splits", "i32", value = bind(splits) },
    { "last_steps", "i32", value = bind(last_steps) },
  }
  variant.steps = {
    {
      source = "pad_b.cu",
      entry = "pad_b",
      when = pads,
      args = { "b", "padded_b", "N", "K", "b_pitch" },
      block = 128,
      grid = function(N, K) return cdiv(N, 128), math.min(cdiv(K, 8), 65535) end,
    },
    multiply,
    {
      source = "add_parts.cu",
      entry = "add_parts",
      when = bind(has_tail),
      overlap = true,
      args = { "partial_sums", "c", "M", "N", "whole_tiles", "splits", "bias" },
      block = function(BM, BN) return BN // 4, added_rows(BM, BN) end,
      grid = bind(adding_blocks),
    },
  }
  return variant
end

return shares
