local x = 10
do
  local x = x + 1
  do local x = x * 2; show(x) end
  show(x)
end
show(x)

local function counter()
  local count = 0
  return function() count = count + 1; return count end, function() return count end
end
local bump, peek = counter()
local otherBump = counter()
show(bump(), bump(), otherBump(), peek())

local getters, shared, turn = {}, 0, 0
while turn < 3 do
  turn = turn + 1
  local own = turn
  getters[turn] = function() own, shared = own + 1, shared + 1; return own, shared end
end
show(getters[1]())
show(getters[1]())
show(getters[3]())

local function outer(parameter)
  local function middle() return function() parameter = parameter .. "!" end end
  middle()()
  middle()()
  return parameter
end
show(outer("deep"))

local notYet = function() return notYet end
local function already() return already end
show(notYet(), already() == already)
local original = already
already = "rebound"
show(original())
