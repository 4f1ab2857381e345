-- Tables as maps: counting words, grouping, sparse integer keys and eviction.
local seed = 7
local function random(bound)
  seed = seed * 48271 % 2147483647
  return seed % bound + 1
end

local vocabulary = {}
for i = 1, 20000 do vocabulary[i] = "word" .. i * 31 end

local counts = {}
for _ = 1, 1000000 do
  local word = vocabulary[random(random(#vocabulary))]
  counts[word] = (counts[word] or 0) + 1
end

local largest = 0
for _ = 1, 20 do
  local groups = {}
  for word, count in pairs(counts) do
    groups[count] = groups[count] or {}
    table.insert(groups[count], word)
  end
  for _, group in pairs(groups) do largest = math.max(largest, #group) end
end

local cache, order, hits = {}, {}, 0
for turn = 1, 1000000 do
  local key = random(5000) * 1009
  if cache[key] then
    hits = hits + 1
  else
    local slot = turn % 2000 + 1
    if order[slot] then cache[order[slot]] = nil end
    cache[key], order[slot] = turn, key
  end
end
print(counts.word31, largest, hits)
