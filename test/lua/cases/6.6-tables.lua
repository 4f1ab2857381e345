local function exercise(list)
  table.insert(list, "c")
  table.insert(list, 1, "a")
  table.insert(list, 2, "b")
  table.insert(list, 4, "d")
  show(table.concat(list, ","), table.concat(list, "", 2, 3), table.unpack(list, 3, 5))
  show(table.remove(list, 1), table.remove(list), table.remove(list, #list + 1), #list)
  table.move(list, 1, 2, 2)
  table.sort(list, function(a, b) return a > b end)
  show(table.unpack(list))
  try(function() table.insert(list, 9, "x") end)
  try(function() table.insert(list) end)
  try(function() table.concat(list, "", 1, 9) end)
end
exercise {}
local store = {}
exercise(setmetatable({}, { __index = store, __newindex = store, __len = function() return #store end }))

local packed = table.pack(nil, 2, nil)
show(packed.n, table.unpack(packed, 1, packed.n))
show(table.remove({}), table.concat { 1, 2.5, "x" }, table.unpack(table.move({ 1, 2, 3 }, 1, 3, 2, { "kept" })))

local bridged = { 1, 2, [4] = 4, [5] = 5 }
table.insert(bridged, 3, 3)
show(table.unpack(bridged, 1, 6))

local numbers, words = {}, {}
for i = 1, 40 do numbers[i], words[i] = i * 37 % 41 - (i % 2 == 0 and 20 or 20.25), "w" .. i * 37 % 41 end
table.sort(numbers)
table.sort(words)
show(table.concat(numbers, " "), table.concat(words, " "))
try(table.sort, { 1, "x" })
try(table.sort, { 1, 2, 3, 4, 5 }, function() return true end)
try(table.sort, { 1, 2 }, function() error("from the comparator") end)
try(table.unpack, {}, 1, 1e7)

-- Long enough for the sort to pause, and be saved, on its way.
local long = {}
for i = 1, 701 do long[i] = i * 37 % 701 end
table.sort(long, function(a, b) return a > b end)
print(table.concat(long, " "))
table.sort(long)
print(table.concat(long, " "))
