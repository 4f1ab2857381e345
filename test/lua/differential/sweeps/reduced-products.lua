-- Products that pass 2^53 and are then masked or divided, with every kind of operand around them.
local wrapper = setmetatable({}, {
  __add = function(a, b) return math.type(a) and a or b end,
  __band = function(a, b) return math.type(a) and a or b end,
  __mod = function(a) return a end,
})
local factors = { 0, -1, 7, 0x7fffffff, 0xffffffff, -0x80000001, 1103515245, 1 << 40, (1 << 53) - 1, 1 << 62, 3.0 }
local others = { 12345, -(1 << 52), math.maxinteger, 2.0, wrapper }
local moduli = { 0xffffffff, 1 << 31, 1 << 32, 1 << 33, 1000000007, (1 << 36) - 5, 1 << 50, -7, 255.0, wrapper }

local forms = {
  function(a, b, _, m) return a * b % m end,
  function(a, b, c, m) return (a * b + c) % m end,
  function(a, b, c, m) return (c + a * b) % m end,
  function(a, b, _, m) return (a * b - b * b) % m end,
  function(a, b, c) return (a * b + c + a * a + b) % 1000000007 end,
  function(a, b, c) return (a * b + c) % 2147483648 end,
  function(a, b, _, m) return a * b & m end,
  function(a, b, c, m) return m & a * b + c end,
  function(a, b, c) return (a * b * b + c) & 0xffffffff end,
  function(a, b) return (a << 25 | a >> 7) ~ -b * a & 0xffffffff end,
  function(a, b, _, m) return (~a ~ b << 31) & m end,
  function(a, b, _, m) return (a * b & m) & 0xff end,
  function(a, b) return (a * b // 3) & 0xffff end,
}

for _, form in ipairs(forms) do
  for _, m in ipairs(moduli) do
    local digest = {}
    for _, a in ipairs(factors) do
      for _, b in ipairs(factors) do
        for _, c in ipairs(others) do
          local ok, result = pcall(form, a, b, c, m)
          digest[#digest + 1] = ok and tostring(result) or "!"
        end
      end
    end
    print(table.concat(digest, " "))
  end
end
