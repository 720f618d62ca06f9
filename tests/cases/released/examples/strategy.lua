-- A strategy of your own: tune matmul --sizes 1024 --strategy examples/strategy.lua
-- It lets the model find a good region, then tunes one tunable at a time until none helps.

local OPENINGS, SUGGESTIONS = 8, 24

---Every valid configuration that differs from `config` in this tunable alone.
---@param space tune.Space
---@param config tune.Config
---@param name string
---@return tune.Config[]
local function along(space, config, name)
  local line = {}
  for _, near in ipairs(space:neighbours(config)) do
    if near[name] ~= config[name] then line[#line + 1] = near end
  end
  return line
end

---@param space tune.Space
---@param run tune.Run
return function(space, run)
  local model = run:model()
  for _ = 1, OPENINGS do run:submit(model:opening()) end -- these are measured side by side
  while run:wait() do end
  for _ = 1, SUGGESTIONS do run:measure(model:suggest()) end -- and these one after another

  local best = run:leaders()[1]
  while best do -- nil if everything has failed
    local before = best.time
    for _, tunable in ipairs(space:tunables(best.config.variant)) do
      run:measure_many(along(space, best.config, tunable.name))
      best = run:leaders()[1]
    end
    if best.time == before then return end
  end
end
