-- Random changes to a map and a list, shown only in ways that do not depend on the order of a traversal.
math.randomseed(SEED or 1)
local random = math.random
local map, list = {}, {}

local function someKey(turn)
  local roll = random(8)
  if roll <= 3 then return random(-2, 70) end
  if roll == 4 then return turn end
  if roll == 5 then return random(0, 80) / 2 end
  return roll == 6 and (1 << 53) + random(3) or "k" .. random(40)
end

local function weigh(t, clears)
  local count, sum = 0, 0
  for key, value in pairs(t) do
    count, sum = count + 1, sum + value * #tostring(key)
    if clears and value % 3 > 0 then t[key] = nil end
  end
  return count, sum
end

for turn = 1, 400 do
  map[someKey(turn)] = random(4) > 1 and turn or nil
  local roll = random(10)
  if roll <= 3 then
    table.insert(list, random(#list + 1), turn)
  elseif roll <= 5 then
    list[#list + 1] = turn
  elseif roll == 6 and #list > 0 then
    map[table.remove(list, random(#list))] = turn
  elseif roll == 7 then
    table.move(list, 1, #list // 4, random(#list // 2 + 1))
    table.move(list, 1, 5, random(60), map)
  end
  if turn % 50 == 0 then
    show(weigh(map, turn % 150 == 0))
    show(map[#map + 1], #map == 0 or map[#map] ~= nil, table.concat(list, " "))
    table.sort(list)
  end
end
