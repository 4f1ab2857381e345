local function three() return 1, 2, 3 end
local a, b, c, d = three()
show(a, b, c, d)
a, b, c, d = three(), three()
show(a, b, c, d)
a, b, c = (three())
show(a, b, c)
a, b = 1, 2, show("extra values are evaluated")
a, b = b, a
show(a, b)

local i, t = 1, {}
i, t[i] = i + 1, "first"
t[i], i = "second", i + 1
show(i, t[1], t[2], t[3])
local old = t
t, t.field = {}, "on the old table"
show(t.field, old.field)
t[1], t[1] = "left", "right"
show(t[1])

local function step(name, value) show(name); return value end
step("object", t)[step("key", 1)], step("other", t).x = step("value", 5), step("last", 6)
local logged = setmetatable({}, { __newindex = function(_, key, value) show(key, value) end })
logged.a, logged.b, logged.c = 1, 2

local x = 1
local x, y = x + 1, x
show(x, y)
for turn = 1, 2 do
  local fresh
  show(fresh)
  fresh = turn
end
