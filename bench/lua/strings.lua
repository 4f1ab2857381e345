-- Text handled piece by piece: a cipher, run lengths, word wrap and a formatted report.
local words = {}
for i = 1, 3000 do words[i] = string.char(97 + i % 26):rep(i % 4 + 1) .. string.char(97 + i * 7 % 26, 97 + i * 11 % 26) end
local text = table.concat(words, " ")

local function rotate(source, shift)
  local out = {}
  for i = 1, #source do
    local code = source:byte(i)
    if code >= 97 and code <= 122 then code = (code - 97 + shift) % 26 + 97 end
    out[i] = string.char(code)
  end
  return table.concat(out)
end

local function runLengths(source)
  local out, i = {}, 1
  while i <= #source do
    local letter, j = source:sub(i, i), i
    while source:sub(j + 1, j + 1) == letter do j = j + 1 end
    out[#out + 1] = j > i and (j - i + 1) .. letter or letter
    i = j + 1
  end
  return table.concat(out)
end

local function wrap(width)
  local out, line = {}, ""
  for _, word in ipairs(words) do
    if #line + #word >= width then
      table.insert(out, string.format("%4d | %-60s | %5.1f%%", #out + 1, line:upper(), #line * 100 / width))
      line = word
    else
      line = line .. " " .. word
    end
  end
  return table.concat(out, "\n")
end

local checksum = 0
for round = 1, 170 do
  local packed = runLengths(rotate(text, round))
  checksum = checksum + #packed + packed:reverse():byte(round) + #wrap(30 + round % 30)
end
print(checksum)
