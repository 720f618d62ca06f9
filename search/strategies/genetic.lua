-- genetic.lua: breed from the fastest so far. There are no generations, since each would wait for
-- its slowest compile.

local FOUNDERS = 12 -- random draws to start with
local PARENTS = 6
local MUTATION = 0.15 -- the chance that a tunable takes neither parent's value
local ATTEMPTS = 20 -- at a child that is valid and new, before a stranger takes its place

---@generic T
---@param list T[]
---@return T
local function any(list) return list[math.random(#list)] end

---The child is of its mother's variant. A father of another variant has nothing to give.
---@param space tune.Space
---@param mother tune.Config
---@param father tune.Config
---@return tune.Config
local function cross(space, mother, father)
  local child = { variant = mother.variant }
  local parents = { mother, father.variant == mother.variant and father or mother }
  for _, tunable in ipairs(space:tunables(mother.variant)) do
    if math.random() < MUTATION then
      child[tunable.name] = any(tunable.values)
    else
      child[tunable.name] = any(parents)[tunable.name]
    end
  end
  return child
end

---@param space tune.Space
---@param run tune.Run
---@param parents tune.Result[]
---@return tune.Config?
local function breed(space, run, parents)
  for _ = 1, #parents > 0 and ATTEMPTS or 0 do
    local child = cross(space, any(parents).config, any(parents).config)
    if space:contains(child) and not run:tried(child) then return child end
  end
  return space:random()
end

---@param space tune.Space
---@param run tune.Run
return function(space, run)
  for _ = 1, FOUNDERS do run:submit(space:random()) end
  while not run:done() do
    while run:pending() >= run:width() do run:wait() end
    run:submit(breed(space, run, run:leaders(PARENTS)))
  end
end
