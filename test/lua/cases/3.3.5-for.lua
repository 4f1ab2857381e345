local function run(first, last, step)
  local seen = {}
  for i = first, last, step do
    seen[#seen + 1] = i
    if #seen == 4 then break end
  end
  show(table.unpack(seen))
end
local most, least = math.maxinteger, math.mininteger
for _, bounds in ipairs {
  { 1, 3, 1 }, { 3, 1, -1 }, { 1, 0, 1 }, { 1, 2.9, 1 }, { 3, 1.1, -1 }, { 1.0, 2, 1 }, { 1, 2, 0.5 }, { 0.1, 0.35, 0.1 },
  { most - 1, most, 1 }, { least + 1, least, -1 }, { least, most, most }, { most, least, least }, { 1, math.huge, 1 },
  { most - 1, 1e100, 1 }, { 1, -math.huge, 1 }, { 1, 0 / 0, 1 }, { (1 << 53) - 2, (1 << 53) + 1, 1 },
  { (1 << 31) - 2, 1 << 32, 1 }, { 0, most, 1 << 52 }, { -1, 1, 1 }, { -0.0, 1, 1 }, { 1, 2, 0.0 }, { 1, nil, 1 },
} do
  try(run, table.unpack(bounds, 1, 3))
end

local last, getters = 3, {}
for i = 1, last do
  getters[i] = function() return i end
  i, last = i * 1.5, 10
end
show(#getters, getters[1](), getters[3]())

local function squares(limit, previous)
  if previous < limit then return previous + 1, previous * previous, "extra" end
end
for i, square, extra, none in squares, 3, 0 do
  show(i, square, extra, none)
  i = 100
end
for value in function(_, previous) if previous == nil then return false end end do show(value) end
for i, value in ipairs { 1, false, nil, 4 } do show(i, value) end

local t, sum = { 1, 2, 3, x = 4, y = 5, [10] = 6 }, 0
for key, value in pairs(t) do
  sum = sum + value
  t[key] = nil
end
show(sum, next(t))

local growing = { 1 }
for i, value in ipairs(growing) do
  if i < 5 then growing[i + 1] = value * 2 end
end
show(table.unpack(growing))
