-- Floating point: an escape-time fractal, a pendulum and a numerical integral.
local function escapeTime(real, imaginary)
  local x, y = 0.0, 0.0
  for turn = 1, 100 do
    x, y = x * x - y * y + real, 2 * x * y + imaginary
    if x * x + y * y > 4 then return turn end
  end
  return 0
end

local turns = 0
for row = 0, 639 do
  for column = 0, 639 do turns = turns + escapeTime(column / 256 - 2, row / 256 - 1.25) end
end

local angle, speed = 1.0, 0.0
for _ = 1, 4000000 do
  speed = speed - 9.81 * math.sin(angle) * 1e-5
  angle = angle + speed * 1e-5
end

local function integrate(f, from, to, slices)
  local width, area = (to - from) / slices, 0
  for i = 0, slices - 1 do area = area + f(from + (i + 0.5) * width) * width end
  return area
end

local pi = integrate(function(x) return 2 * math.sqrt(1 - x ^ 2) end, -1, 1, 4000000)
print(turns, string.format("%.6f %.6f", angle, pi))
