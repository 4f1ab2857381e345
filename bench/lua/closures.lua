-- Lazy sequences built from closures, with varargs and multiple results.
local function range(first, last)
  local current = first - 1
  return function()
    if current < last then
      current = current + 1
      return current
    end
  end
end

local function map(source, transform)
  return function()
    local value = source()
    if value ~= nil then return transform(value) end
  end
end

local function filter(source, keep)
  return function()
    for value in source do
      if keep(value) then return value end
    end
  end
end

local function fold(source, total, combine)
  for value in source do total = combine(total, value) end
  return total
end

local function bind(f, first)
  return function(...) return f(first, ...) end
end

local function divide(divisor, value) return value // divisor, value % divisor end

local checksum = 0
for round = 1, 100000 do
  local split = bind(divide, round % 7 + 2)
  local odd = filter(range(1, 60), function(n) return (n + round) % 2 == 1 end)
  local mixed = map(odd, function(n)
    local quotient, remainder = split(n)
    return quotient * 3 + remainder
  end)
  checksum = fold(mixed, checksum, function(total, n) return (total * 31 + n) % 1000003 end)
end
print(checksum)
