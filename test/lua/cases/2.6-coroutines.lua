local co = coroutine.create(function(...)
  show("started", ...)
  show("resumed", coroutine.yield(1, nil))
  local sum = coroutine.yield() + coroutine.yield("left done") * 2
  return sum, coroutine.isyieldable(), select(2, coroutine.running())
end)
for turn = 1, 5 do
  show(coroutine.status(co), coroutine.resume(co, turn, nil))
end
show(coroutine.isyieldable(), select(2, coroutine.running()))

local outer
outer = coroutine.create(function()
  show(coroutine.resume(outer))
  coroutine.wrap(function()
    show(coroutine.status(outer), coroutine.resume(outer))
    try(coroutine.close, outer)
  end)()
  try(coroutine.close, outer)
end)
show(coroutine.resume(outer))

local guarded = coroutine.wrap(function()
  show(pcall(function() error(coroutine.yield("in pcall")) end))
  show(xpcall(function() return coroutine.yield("in xpcall") + {} end, function(message) return "caught " .. message end))
  for value in coroutine.yield, "in iterator" do show(value) end
  return coroutine.yield("in tail call")
end)
show(guarded(), guarded("boom"), guarded(1), guarded("item"), guarded(nil), guarded(1, 2))
try(function() guarded() end)

try(function() coroutine.wrap(function() error("wrapped") end)() end)
try(coroutine.wrap(function() error({}) end))
local failed = coroutine.create(function() local x; x() end)
show(coroutine.resume(failed))
show(coroutine.status(failed), coroutine.close(failed))
show(coroutine.close(failed))
show(coroutine.resume(coroutine.create(math.max), 1, 3, 2))
show(coroutine.wrap(coroutine.yield)("straight through"))
try(coroutine.yield)
try(function() coroutine.create() end)
try(function() coroutine.resume({}) end)

local function closer(name) return setmetatable({}, { __close = function(_, problem) show("closing", name, problem) end }) end
local paused = coroutine.create(function()
  local first <close> = closer("first")
  pcall(function()
    local second <close> = setmetatable({}, { __close = function() error("while closing", 0) end })
    coroutine.yield()
  end)
  show("not reached")
end)
coroutine.resume(paused)
show(coroutine.close(paused))
show(coroutine.status(paused), coroutine.close(coroutine.create(print)))

local broken = coroutine.create(function() local held <close> = closer("held"); error("failure", 0) end)
show(coroutine.resume(broken))
show(coroutine.close(broken))
try(coroutine.wrap(function() local held <close> = closer("by wrap"); error("failure", 0) end))

local slow = coroutine.wrap(function()
  local held <close> = setmetatable({}, { __close = function() show(coroutine.yield("in close")) end })
  return "a", "b"
end)
show(slow())
show(slow("on"))

local function walk(depth)
  if depth == 0 then return coroutine.yield("leaf") end
  for leaf in coroutine.wrap(function() walk(depth - 1); walk(depth - 1) end) do coroutine.yield(leaf .. depth) end
end
for leaf in coroutine.wrap(function() walk(3) end) do show(leaf) end
