-- Random formats for `string.pack`. Sizes that depend on the platform are always given.
math.randomseed(SEED)
local function pick(list) return list[math.random(#list)] end
local integers = { "b", "B", "h", "H", "i", "j", "J", "i1", "i3", "I3", "i6", "I6", "i7", "I7", "i9", "I16" }
local others = { "<", ">", "=", " ", "x", "!2", "!4", "!8", "Xi4", "Xh", "Xz", "i17", "c", "?" }

for _ = 1, 2000 do
  local format, values = "", {}
  for _ = 1, math.random(4) do
    local roll = math.random(8)
    if roll <= 3 then
      format, values[#values + 1] = format .. pick(integers), math.random(0) // (1 << pick { 0, 16, 40, 56, 56, 60 })
    elseif roll == 4 then
      format, values[#values + 1] = format .. pick { "f", "d", "n" }, pick { 0.1, -0.0, 3, 1e30, 1 / 0 }
    elseif roll == 5 then
      format, values[#values + 1] = format .. pick { "z", "s1", "s2", "c3", "c0" }, pick { "", "abc", "a\0", "\255" }
    else
      format = format .. pick(others)
    end
  end
  show(format, table.unpack(values))
  try(function() return (string.packsize(format)) end)
  try(function()
    local packed = string.pack(format, table.unpack(values))
    show(packed, string.unpack(format, packed))
    show(string.unpack(format, packed:reverse() .. "\0\0", math.random(3)))
  end)
end
