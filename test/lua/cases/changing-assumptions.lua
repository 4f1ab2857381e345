-- Each function runs for a while in one way, and then what it could have assumed stops being true.
local function often(f, ...)
  for _ = 1, 8 do f(...) end
  try(f, ...)
end

local Base = { greet = function() return "base" end }
Base.__index = Base
local Derived = setmetatable({}, Base)
Derived.__index = Derived
local object = setmetatable({ count = 1 }, Derived)
local function greet(it) return it:greet(), it.count, it.absent end
often(greet, object)
Derived.greet = function() return "derived" end
often(greet, object)
object.greet = function() return "own" end
often(greet, object)
object.greet, Derived.greet, object.count = nil, nil, nil
often(greet, object)
local lookups = 0
Base.__index = function(_, key) lookups = lookups + 1 return key == "greet" and type or lookups end
often(greet, object)
try(greet, "text")
show(lookups)

local function fill(it, value) it.first = value it.second = value it[1] = value it[#it + 1] = value return #it, it.first, it.second end
for _ = 1, 8 do fill({}, 1) end
try(fill, {}, nil)
try(fill, { second = 0, 5 }, 2.0)
try(fill, setmetatable({}, { __newindex = function(_, key) show("new", key) end, __len = function() return 7 end }), 3)

local function once(proxy, n) local total = proxy.value + n return total * 2 end
local reads = 0
often(once, { value = 1 }, 1)
often(once, setmetatable({}, { __index = function() reads = reads + 1 return reads end }), 0.5)
show(reads)

local function walk(iterate, it)
  local keys, last = 0, nil
  for _, value in iterate(it) do keys, last = keys + 1, value end
  return keys, last
end
often(walk, ipairs, { 1, 2, 3 })
often(walk, ipairs, { 1, 2.0, "three", nil, 5 })
often(walk, ipairs, setmetatable({ 1 }, { __index = { [2] = false } }))
often(walk, pairs, { only = 1.5 })
often(walk, function(it) return it:gmatch("(.)(.)") end, "abcd")

local function rounded(x) return math.floor(x), ("abc"):byte(1) end
often(rounded, 1.5)
local floor, byte = math.floor, string.byte
math.floor, string.byte = math.ceil, string.len
often(rounded, 1.5)
math.floor, string.byte = floor, byte

local function same(a, b) return a == b, a ~= b end
local equal = { __eq = function() return true end }
often(same, {}, {})
often(same, setmetatable({}, equal), {})
often(same, 1, 1.0)

local function attach(it, metatable) return getmetatable(setmetatable(it, metatable)) == metatable end
for _ = 1, 8 do attach({}, Base) end
try(attach, setmetatable({}, { __metatable = "locked" }), Base)

local function results(f) local a, b = f() return a, b, f() end
often(results, function() return 1 end)
often(results, function() return 1.5, 2 end)
often(results, function() end)
often(results, setmetatable({}, { __call = function() return "called" end }))

local function count(from, to, by)
  local turns = 0
  for i = from, to, by do turns = turns + 1 if turns > 5 then return i end end
  return turns
end
often(count, 1, 3, 1)
try(count, 0x7ffffffd, 0x7fffffff, 1)
often(count, 1, 3.5, 1)
try(count, 0x7ffffffd, math.huge, 1)
try(count, 3, 1, -1)
try(count, 1, 3, 0)

local total = 1
for turn = 1, 70 do total = turn == 68 and total / 1 or total * 2 + 1 end
show(total)

local keys = {}
for i = 1, 60 do keys[i * 1009], keys["key" .. i], keys[("long"):rep(7) .. i], keys[i + 0.5], keys[i << 40] = i, i, i, i, i end
for i = 1, 60, 2 do keys[i * 1009], keys["key" .. i] = nil, nil end
for i = 58, 61 do show(keys[i * 1009.0], keys["key" .. i], keys[("long"):rep(7) .. i], keys[i + 0.5], keys[i << 40]) end
