-- table.sort on numbers, strings and records, and a binary heap written in Lua.
local seed = 42
local function random(bound)
  seed = seed * 16807 % 2147483647
  return seed % bound
end

local numbers, names, records = {}, {}, {}
for i = 1, 400000 do numbers[i] = random(1000000) end
for i = 1, 120000 do names[i] = "customer-" .. random(1000000) end
for i = 1, 120000 do records[i] = { id = i, score = random(1000) } end
table.sort(numbers)
table.sort(names)
table.sort(records, function(a, b)
  if a.score ~= b.score then return a.score > b.score end
  return a.id < b.id
end)

local function push(heap, value)
  local child = #heap + 1
  while child > 1 and heap[child // 2] > value do
    heap[child] = heap[child // 2]
    child = child // 2
  end
  heap[child] = value
end

local function pop(heap)
  local top, last = heap[1], table.remove(heap)
  local parent, size = 1, #heap
  if size == 0 then return top end
  while parent * 2 <= size do
    local child = parent * 2
    if child < size and heap[child + 1] < heap[child] then child = child + 1 end
    if last <= heap[child] then break end
    heap[parent], parent = heap[child], child
  end
  heap[parent] = last
  return top
end

local heap, checksum = {}, 0
for _ = 1, 250000 do push(heap, random(1000000)) end
while #heap > 0 do checksum = (checksum * 7 + pop(heap)) % 1000003 end
print(numbers[75000], names[25000], records[25000].id, checksum)
