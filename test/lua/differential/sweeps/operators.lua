-- Every operator on every pair of awkward operands.
local values = { 0, 1, -1, 2, 3, -7, 31, 32, 63, 64, 0.0, -0.0, 0.5, -2.5, 3.0, 1e308, 1 / 0, -1 / 0, 0 / 0, "10", "0x.8", "x", true }
for _, bits in ipairs { 31, 32, 53, 63 } do
  for _, value in ipairs { (1 << bits) - 1, 1 << bits, -(1 << bits) - 1, 2.0 ^ bits, -2.0 ^ bits } do values[#values + 1] = value end
end
local function rounded(number) return number ~= number and "nan" or ("%.12g"):format(number) end
for _, a in ipairs(values) do
  try(function() return -a end)
  try(function() return ~a end)
  for _, b in ipairs(values) do
    show(a, b, a == b)
    try(function() return a + b, a - b, a * b, a / b, rounded(a ^ b) end)
    try(function() return a // b, a % b end)
    try(function() return a & b, a | b, a ~ b, a << b, a >> b end)
    try(function() return a < b, a <= b, a > b, a >= b end)
  end
end
