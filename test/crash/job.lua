-- Waits inside a coroutine, a closure, a pcall and an expression, so that a kill can land on each.
local job = ...
local total, seen = job.seed, {}

local rounds = coroutine.wrap(function()
  for round = 1, job.rounds do
    coroutine.yield(round, cursors.effect("double", { step = round .. "a", number = round }))
  end
end)

local function add(round)
  total = total + cursors.effect("double", { step = round .. "b", number = total % 1000 })
end

for round, doubled in rounds do
  print("round", round)
  seen[#seen + 1] = doubled
  assert(pcall(add, round))
  local pair = cursors.effects({
    { "double", { step = round .. "c", number = 1 } },
    { "double", { step = round .. "d", number = round } },
  })
  total = total + pair[1] + pair[2]
  if round % 2 == 0 then
    cursors.sleep(1)
  else
    cursors.checkpoint({ round = round })
  end
end

return { total = total, seen = seen }
