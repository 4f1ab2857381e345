-- Generators that yield from deep in a recursion, and tasks that take turns.
local function permute(items, count)
  if count <= 1 then return coroutine.yield(items) end
  for i = 1, count do
    items[i], items[count] = items[count], items[i]
    permute(items, count - 1)
    items[i], items[count] = items[count], items[i]
  end
end

local ascending = 0
for _ = 1, 28 do
  for items in coroutine.wrap(function() permute({ 1, 2, 3, 4, 5, 6, 7, 8 }, 8) end) do
    if items[1] < items[2] and items[2] < items[3] then ascending = ascending + 1 end
  end
end

local tasks = {}
for id = 1, 200 do
  tasks[id] = coroutine.create(function(message)
    for turn = 1, 14000 do message = coroutine.yield((message + id * turn) % 65521) end
    return message
  end)
end

local message = 0
while coroutine.status(tasks[1]) ~= "dead" do
  for _, task in ipairs(tasks) do
    local _, reply = coroutine.resume(task, message)
    message = reply
  end
end
print(ascending, message)
