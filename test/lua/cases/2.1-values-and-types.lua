for _, value in ipairs { true, 1, 1.5, "s", {}, print, function() end, coroutine.create(print) } do show(type(value)) end
show(type(nil), 1 == 1.0, math.type(1), math.type(1.0), math.type("1"), 0.0 == -0.0, "1" == 1)
show(math.maxinteger + 1 == math.mininteger, math.maxinteger + 0.0 == math.maxinteger, math.mininteger + 0.0 == math.mininteger)

local t = {}
t[1.0], t[2 ^ 53], t[-0.0], t[0.5], t[2 ^ 63], t["1"], t[true], t[t], t[print] = 1, 2, 3, 4, 5, 6, 7, 8, 9
show(t[1], t[1 << 53], t[0], t[0.5], t[2 ^ 63], t[math.maxinteger], t["1"], t[true], t[t], t[print], t[nil], t[0 / 0])
show(next({ [2 ^ 53] = true }))
show(next({ [-(2 ^ 63)] = true }))
try(function() t[nil] = 1 end)
try(function() t[0 / 0] = 1 end)
try(function() return { [nil] = 1 } end)

for _, key in ipairs { "__proto__", "constructor", "length", "toString", "", "\0", "\255" } do
  local record = {}
  show(record[key])
  record[key] = key
  show(next(record))
end
show(#"a\0b", "a\0b" < "a\0c", "\255" > "z", "" < "\0", "é" == "\195\169")
