local meta = {}
for event in ("add sub mul div mod pow unm idiv band bor bxor shl shr bnot concat len"):gmatch("%a+") do
  meta["__" .. event] = function(a, b) return event .. ":" .. type(a) .. ":" .. type(b), "dropped" end
end
local o = setmetatable({}, meta)
show(o + 1, 1 - o, o * o, "2" / o, o % "x", 2 ^ o, -o, o // 1.5)
show(o & 1, 1.5 | o, "x" ~ o, o << 1, 1 >> o, ~o, #o, o .. 1, 1 .. o, "a" .. "b" .. o, o .. "a" .. "b")

local function logged(event, result)
  return function(a, b)
    show(event, type(a) == "table" and a.id or a, type(b) == "table" and b.id or b)
    return result
  end
end
local order = { __eq = logged("eq", 0), __lt = logged("lt", nil), __le = logged("le", "yes") }
local a, b = setmetatable({ id = "a" }, order), setmetatable({ id = "b" }, order)
show(a == b, a ~= b, a == a, a == 1, { id = "plain" } == a, rawequal(a, b))
show(a < b, a > b, a <= 1, 2 >= a, "s" < a)

local base = { inherited = 1, shadowed = 1 }
local middle = setmetatable({ shadowed = false }, { __index = base })
local leaf = setmetatable({}, { __index = middle })
for turn = 1, 5 do
  show(leaf.inherited, leaf.shadowed, rawget(leaf, "inherited"))
  if turn == 1 then base.inherited = 2 end
  if turn == 2 then middle.inherited, middle.shadowed = 3, nil end
  if turn == 3 then getmetatable(leaf).__index = function(_, key) return key end end
  if turn == 4 then getmetatable(leaf).__index = nil end
end

local store = {}
local proxy = setmetatable({ present = 1, 10 }, { __newindex = store })
for turn = 1, 2 do
  proxy.absent, proxy.present, proxy[1], proxy[2] = turn, turn, turn, turn
  show(proxy.absent, proxy.present, proxy[1], proxy[2], store.absent, store.present, store[1], store[2])
  proxy.present, proxy[1] = nil, nil
end

local callable = setmetatable({}, { __call = function(self, ...) return select("#", ...), ... end })
show(callable(1, nil))
show(setmetatable({}, { __call = callable })("x"))
try(callable, 5)
for count in setmetatable({}, { __call = function(_, _, last) return not last and 1 or nil end }) do show(count) end

local loop = {}
setmetatable(loop, { __index = loop, __newindex = loop })
try(function() return loop.x end)
try(function() loop.x = 1 end)

local guarded = setmetatable({}, { __metatable = "locked", __tostring = function() return "guarded" end })
show(getmetatable(guarded), tostring(guarded), getmetatable("").__index == string, getmetatable(1))
try(setmetatable, guarded, {})
try(tostring, setmetatable({}, { __tostring = function() return {} end }))
show(tostring(setmetatable({}, { __name = "Point" })):match("^Point: "))
for key, value in pairs(setmetatable({}, { __pairs = function() return next, { only = 1 } end })) do show(key, value) end
for i, value in ipairs(setmetatable({}, { __index = function(_, i) return i < 3 and i * 2 or nil end })) do show(i, value) end
