-- Arrays: a matrix product, a sieve and an edit distance.
local function matrix(size, cell)
  local rows = {}
  for i = 1, size do
    local row = {}
    for j = 1, size do row[j] = cell(i, j) end
    rows[i] = row
  end
  return rows
end

local size = 300
local a = matrix(size, function(i, j) return (i - j) / 7 end)
local b = matrix(size, function(i, j) return (i + j) / 11 end)
local product = matrix(size, function(i, j)
  local row, sum = a[i], 0
  for k = 1, size do sum = sum + row[k] * b[k][j] end
  return sum
end)

local function countPrimes(limit)
  local composite, count = {}, 0
  for n = 1, limit do composite[n] = false end
  for n = 2, limit do
    if not composite[n] then
      count = count + 1
      for multiple = n * n, limit, n do composite[multiple] = true end
    end
  end
  return count
end

local function editDistance(left, right)
  local previous = {}
  for j = 0, #right do previous[j] = j end
  for i = 1, #left do
    local current = { [0] = i }
    for j = 1, #right do
      current[j] = math.min(previous[j] + 1, current[j - 1] + 1, previous[j - 1] + (left[i] == right[j] and 0 or 1))
    end
    previous = current
  end
  return previous[#right]
end

local left, right = {}, {}
for i = 1, 1800 do left[i], right[i] = i * i % 17, i * 5 % 17 end
print(product[17][101], countPrimes(3000000), editDistance(left, right))
