-- auto.lua: start from what is known, then try whatever the model expects the most from
-- for the time that it takes.
-- With a budget it spends the budget. Without one it ends when tries have stopped paying.

local SMALL_SPACE = 64 -- trying all of so few costs less than being clever
local HINTS = 3 -- more would make a misleading prior dear
local OPENINGS = 4 -- tries before the model takes over
local LEADERS = 4 -- whose neighbours get a last look
local USUAL_WIDTH = 10 -- of a search that shares 16 cores with four others
local GAIN = 1.005 -- less than this may be noise, and is no reason to go on
local QUICK = 250e-6 -- seconds; a kernel under this is cheap to try more of, where that needs no compile

---What a search has seen so far. Variants are keyed by name.
---@class Progress
---@field tries integer
---@field answers integer
---@field best number The best time, to within GAIN.
---@field gained_at integer How many tries there had been when that came in.
---@field tries_of table<string, integer>
---@field best_of table<string, number>

---@param run tune.Run
---@param seen Progress
local function catch_up(run, seen)
  for _, result in ipairs(run:history(seen.answers)) do
    seen.answers = seen.answers + 1
    if result.time * GAIN < seen.best then
      seen.best, seen.gained_at = result.time, seen.tries
    end
    local variant = result.config.variant
    if variant then
      seen.best_of[variant] = math.min(seen.best_of[variant] or math.huge, result.time)
    end
  end
end

---The variant that is the furthest short of a fair hearing, if any is. The model alone would drop
---one after a bad first draw. A variant deserves more the larger it is and the closer it comes.
---@param space tune.Space
---@param seen Progress
---@return string?
local function neglected(space, seen)
  local neediest, least = nil, 1
  for _, variant in ipairs(space:variants()) do
    local count, best = space:count(variant), seen.best_of[variant] or math.huge
    local closeness = best < math.huge and seen.best / best or 0
    local deserved = math.min(count, math.log(count + 1, 2) * (0.5 + 2 * closeness))
    local share = (seen.tries_of[variant] or 0) / deserved
    if share < least then
      neediest, least = variant, share
    end
  end
  return neediest
end

---A model is too smooth to see a narrow peak beside a leader, so look before leaving.
---@param run tune.Run
---@return tune.Config?
local function last_look(run)
  for _, leader in ipairs(run:leaders(LEADERS)) do
    local near = run:model():suggest_near(leader.config)
    if near then return near end
  end
  return run:hints(1)[1] -- another size may have a new winner
end

---The next to try, or nil if nothing is worth it just now.
---@param space tune.Space
---@param run tune.Run
---@param seen Progress
---@param patience number How many tries in a row may gain nothing.
---@return tune.Config?
local function choose(space, run, seen, patience)
  local model, in_vain = run:model(), seen.tries - seen.gained_at
  local opening = seen.tries < math.max(OPENINGS, #space:variants())
  local stalled = seen.best < math.huge and in_vain >= patience
  local variant = (opening or stalled or seen.tries % 4 == 0) and neglected(space, seen) or nil
  if stalled and not variant then
    if in_vain >= 3 * patience then return nil end
    local config = last_look(run)
    if not config and seen.best < QUICK and in_vain < 2 * patience then return model:suggest_compiled() end
    return config
  end
  local config = opening and model:opening(variant) or model:suggest(variant)
  if variant and not config then
    seen.tries_of[variant] = math.huge
    return choose(space, run, seen, patience)
  end
  return config
end

---@param space tune.Space
---@param run tune.Run
return function(space, run)
  ---@type Progress
  local seen = { tries = 0, answers = 0, best = math.huge, gained_at = 0, tries_of = {}, best_of = {} }

  ---@param config tune.Config
  local function try(config)
    run:submit(config)
    seen.tries = seen.tries + 1
    if config.variant then
      seen.tries_of[config.variant] = (seen.tries_of[config.variant] or 0) + 1
    end
  end

  for _, config in ipairs(run:stored()) do try(config) end
  for _, config in ipairs { table.unpack(run:hints(), 1, HINTS) } do try(config) end

  local affordable = run:budget() < math.huge and run:budget() or math.max(SMALL_SPACE, 2 * run:width())
  if space:count() <= affordable then
    for config in space:each() do run:submit(config) end
    return
  end

  local has_budget = run:budget() < math.huge or run:seconds_left() < math.huge
  -- Tries that are in flight when patience ends may still renew it, so a narrow search needs more.
  local patience = math.min(150, 2 * math.sqrt(space:count())) + math.max(0, USUAL_WIDTH - run:width())
  if has_budget then patience = math.huge end
  while not run:done() do
    while run:pending() >= run:width() do run:wait() end -- choose as late as possible
    catch_up(run, seen)
    run:expect(seen.gained_at + patience - seen.tries)
    local config = choose(space, run, seen, patience)
    if config then
      try(config)
    elseif not run:wait() then
      return
    end
  end
end
