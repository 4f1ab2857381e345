answer = 42
show(_G.answer, _ENV.answer, _G._G == _G, _ENV == _G, _VERSION)
_G["ans" .. "wer"] = nil
show(answer)

do
  local _ENV = { x = 1 }
  y = x + 1
  show(x, y, print)
end
show(x, y)

local function within(_ENV) return function() count = count + 1; return count end end
local first, second = within { count = 0 }, within { count = 10 }
show(first(), first(), second())
try(within(nil))
try(within {})

local original = _ENV
local function readGlobal() return marker end
_ENV = { marker = "swapped" }
show(readGlobal())
_ENV = original
show(readGlobal())

setmetatable(_G, {
  __index = function(_, name) error("undefined " .. name, 2) end,
  __newindex = function(globals, name, value) rawset(globals, name, value * 2) end,
})
try(function() return missing end)
doubled = 4
doubled = doubled + 1
show(doubled)
setmetatable(_G, nil)

local floor = math.floor
for i = 1, 3 do
  show(math.floor(i + 0.5), ("x"):rep(2))
  math.floor = function() return "patched" end
  string.rep = function() return "patched too" end
end
math.floor = floor
function string.shout(text) return text:upper() .. "!" end
show(("hey"):shout())
