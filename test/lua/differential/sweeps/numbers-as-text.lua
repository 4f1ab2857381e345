-- Random conversions of `string.format`, with ties in rounding, and random numerals.
math.randomseed(SEED)
local function pick(list) return list[math.random(#list)] end

local function someFloat()
  local roll = math.random(5)
  if roll == 1 then return math.random(-4000, 4000) / (1 << math.random(0, 12)) end
  if roll == 2 then return (math.random(99) * 10 + 5.0) * pick { 1, 10, 1000, 1e12 } end
  if roll == 3 then return string.unpack("d", string.pack("j", math.random(1 << 52, 0x7fefffffffffffff))) end
  if roll == 4 then return math.random() * pick { 1e-5, 1e-4, 1, 1e13, 1e14, 1e15, 1e22 } end
  return pick { 0.0, -0.0, 1 / 0, -1 / 0, 0.1, 9.5, 99.99999, 1e14, 1e15, 99999999999999.95, 1e21, 2 ^ 53 }
end

for _ = 1, 4000 do
  local letter = pick { "d", "i", "u", "o", "x", "X", "c", "s", "q", "e", "E", "f", "f", "g", "g", "G", "F", "y", "" }
  local conversion = "%" .. pick { "", "", "", "-", "+", " ", "#", "0", "+0", "-0", "#0" } .. pick { "", "", "1", "8", "25", "100" }
    .. pick { "", "", ".", ".0", ".1", ".2", ".3", ".14", ".40", ".99" } .. letter
  local float = someFloat()
  local value = letter:find("[eEfgG]") and float or pick { 0, 7, -7, 255, math.random(0), math.mininteger, "12", float }
  show(conversion, value, tostring(float), ("%a %A %q"):format(float, float, float), tonumber(("%a"):format(float)))
  try(function() return (string.format(conversion, value)) end)

  local numeral = pick { "", "", "-", "+", " " } .. pick { "", "", "0x" }
  for _ = 1, math.random(5) do
    numeral = numeral .. pick { "0", "1", "9", "8000000", "922337203685477580", "f", ".", "e", "e-", "p", "p-", "107", " " }
  end
  show(numeral, tonumber(numeral))
end
