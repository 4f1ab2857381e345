local function resource(name, failure)
  return setmetatable({}, {
    __close = function(_, problem)
      show("close", name, problem)
      if failure then error(failure, 0) end
    end,
  })
end

do
  local a <close> = resource("a")
  local none <close>, fixed <const> = nil, 5
  local off <close> = false
  local b <close> = resource("b")
  show(fixed)
end

for i = 1, 3 do
  local each <close> = resource(i)
  if i == 1 then goto continue end
  if i == 2 then break end
  ::continue::
end

local turns = 0
repeat
  local held <close> = resource("repeat")
  turns = turns + 1
until show("until") or turns == 2

try(function(...)
  local held <close> = resource("after the call")
  return select(2, show("returning"), ...)
end, 1, nil)

try(function()
  local value = "before"
  local held <close> = setmetatable({}, { __close = function() value = "after" end })
  return value
end)

try(function()
  local a <close> = resource("a")
  local b <close> = resource("b", "replaced")
  local c <close> = resource("c")
  error("original", 0)
end)
try(function()
  local a <close> = resource("a", "second")
  local b <close> = resource("b", "first")
  return "lost"
end)
show(xpcall(function()
  local held <close> = resource("after the handler")
  error("raised", 0)
end, function(message) show("handler"); return message .. "!" end))

local function items(name) return next, { 1, 2 }, nil, resource(name) end
for _ in items("exhausted") do end
for _ in items("broken") do break end
try(function() for _ in items("returned") do return show("inside") end end)
try(function() for _ in items("failed") do error("in loop", 0) end end)
try(function() for _ in next, {}, nil, 5 do end end)
try(function()
  local held <close> = resource("never")
  getmetatable(held).__close = nil
end)
