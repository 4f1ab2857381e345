show(math.floor(-3.5), math.ceil(-0.5), math.floor(2 ^ 62), math.floor(1e100), math.floor("3.7"), math.abs(-0.0), math.abs(math.mininteger))
show(math.max(1, 2.0, 2), math.min(1.0, 1), math.fmod(-7, 3), math.fmod(7, -3.0), math.fmod(-6, 3), math.sqrt(16))
show(math.modf(-3.75))
show(math.modf(math.huge))
show(math.tointeger(3.0), math.tointeger(3.5), math.ult(1, -1), math.pi, math.huge, math.maxinteger, math.mininteger)
print(math.sin(1), math.cos(1), math.tan(1), math.asin(1), math.acos(0), math.atan(1), math.atan(-1, -1), math.exp(1))
print(math.log(8, 2), math.log(1000, 10), math.log(81, 3), math.log(0), math.deg(math.pi), math.rad(90))
try(function() math.fmod(1, 0) end)
try(function() math.max() end)
try(function() math.random(1, 2, 3) end)

for _, seed in ipairs { 0, 42, -1, math.mininteger } do
  math.randomseed(seed, seed // 3)
  for _ = 1, 3 do
    show(math.random(), math.random(6), math.random(-5, 5), math.random(0), math.random(1 << 32), math.random(1 << 40))
    show(math.random(math.mininteger, math.maxinteger), math.random(7, 7))
  end
end
