-- Calls: Fibonacci numbers, the queens puzzle and Euclid's algorithm by tail calls.
local function fibonacci(n)
  if n < 2 then return n end
  return fibonacci(n - 1) + fibonacci(n - 2)
end

local function isSafe(columns, row, column)
  for earlier = 1, row - 1 do
    local other = columns[earlier]
    if other == column or math.abs(other - column) == row - earlier then return false end
  end
  return true
end

local function queens(columns, row, size)
  if row > size then return 1 end
  local solutions = 0
  for column = 1, size do
    if isSafe(columns, row, column) then
      columns[row] = column
      solutions = solutions + queens(columns, row + 1, size)
    end
  end
  return solutions
end

local function gcd(a, b)
  if b == 0 then return a end
  return gcd(b, a % b)
end

local coprime = 0
for a = 1, 1200 do
  for b = 1, 1200 do
    if gcd(a, b) == 1 then coprime = coprime + 1 end
  end
end
print(fibonacci(35), queens({}, 1, 10), coprime)
