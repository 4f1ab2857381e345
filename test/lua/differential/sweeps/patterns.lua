-- Random patterns, some of them malformed, on random subjects.
math.randomseed(SEED)
local atoms = {
  "a", "a", "b", "b", "1", " ", ".", ".", "%a", "%d", "%s", "%w", "%W", "%p", "%U", "%x", "%z", "%(", "%.", "[ab]", "[^a]", "[a-c1]",
  "[%d ]", "[]a]", "[^]]", "[a-]", "[%a-z]", "[b-a]", "[a-%%]", "%b()", "%baa", "%f[%w]", "%f[%W]", "()", "%1", "%2", "\0", "\200",
}
local strays = { "(", ")", "[", "]", "%", "^", "$", "*", "-", "%f", "%b", "%0" }
local suffixes = { "", "", "", "*", "+", "-", "?" }
local letters = { "a", "a", "a", "b", "b", "1", " ", "(", ")", "]", "-", "C", "\0", "\200", "^", "$" }
local function pick(list) return list[math.random(#list)] end

local function sequence(depth)
  local text = ""
  for _ = 1, math.random(0, 3) do
    local roll = math.random(30)
    if roll == 1 then
      text = text .. pick(strays)
    elseif roll < 8 and depth < 2 then
      text = text .. "(" .. sequence(depth + 1) .. ")"
    else
      text = text .. pick(atoms) .. pick(suffixes)
    end
  end
  return text
end

for _ = 1, 3000 do
  local pattern = pick { "", "", "", "^" } .. sequence(0) .. pick { "", "", "", "$" }
  local subject = ""
  for _ = 1, math.random(0, 10) do subject = subject .. pick(letters) end
  show(subject, pattern)
  try(string.find, subject, pattern, math.random(-3, 4))
  try(string.match, subject, pattern)
  try(string.gsub, subject, pattern, pick { "", "<%0>", "%1%1", "%2", { a = "A", [1] = 1.5 }, type })
  try(function() for first, second in subject:gmatch(pattern) do show(first, second) end end)
end
