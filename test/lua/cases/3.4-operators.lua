show(7 // 2, -7 // 2, 7 // -2.0, 7 % -3, -7 % 3, 5.5 % -2, 7 / 2, 4 / 2, 2 ^ 10, 1 // 0.0, -1 % math.huge, 0 * -1, 0.0 * -1)
show(math.mininteger // -1, math.mininteger % -1, -math.mininteger, math.maxinteger * 2, 3037000500 * 3037000500)
show(1 << 63, 1 << 64, -1 >> 1, 1 << -1, 2 >> -1, ~0, 5 ~ 3, 2.0 | 1, 0xffffffff & -2, 1 << 31, (1 << 53) | 1)
show("10" + 1, "0x10" * "2", "1e1" // 1, " 5 " - 0, -"2", 10 .. "", 1.0 .. "", -0.0 .. "", 1e15 .. "", 2 ^ 63 .. "")
show(1 < 1.5, (1 << 53) + 1 > 2 ^ 53, math.maxinteger < 2 ^ 63, 0 / 0 == 0 / 0, 0 / 0 >= 1, not (0 / 0 < 1), "a" < "B", "10" < "9")
show(nil and 1, false or nil, 0 and "zero", "" or 1, nil or false, 1 and nil or 2, not nil, not 0, false and error())
show(2 ^ 3 ^ 2, -2 ^ 2, 2 ^ -1, not 1 == 2, 1 + 2 * 3 - 4 / 2, 1 .. 2 + 3, 1 | 2 ~ 3 & 4 << 1, 1 < 2 == true, -#"abc", - -1, 8 // 2 // 2)
show(#"", #{}, #{ 1, 2, nil }, #{ n = 1 }, #{ [1] = 1, [2] = 2 }, #{ nil, nil, 3 }, #{ 1, nil, 3 })

local function step(value) show("step", value); return value end
show(step(1) + step(2) * step(3), step(5) > step(4), step("a") .. step("b") .. step("c"), step(false) and step(0) or step(6))

local value = 1
for _ = 1, 70 do value = value * 2 + 1 end
show(value)
for turn = 1, 4 do
  value = turn == 2 and value / 2 or turn == 3 and "8" or value + 1
  show(value)
end
