local function three() return 1, 2, 3 end
local function step(value) show(value); return value end
show(#{ three() }, #{ three(), three() }, #{ (three()) }, #{ three(), x = 1 }, #{ three(), nil }, #{ 1, 2; 3, })
show(({ [1] = "keyed", "listed" })[1], ({ x = 1, x = 2 }).x, next({ x = nil }))
show(table.unpack { [3] = "c", "a", "b", [4] = "d" })
local t = { step(1), [step("key")] = step("value"), named = step(2), step(3) }
show(t[1], t[2], t.key, t.named)

local function fresh() return { list = {}, 0 } end
local a, b = fresh(), fresh()
a[1], a.list[1], a.extra = 1, 1, 1
show(b[1], b.list[1], b.extra)

local backwards = {}
for i = 40, 1, -1 do backwards[i] = i end
show(#backwards, table.concat(backwards, ","))

local queue, head, tail = {}, 1, 0
for i = 1, 150 do
  tail = tail + 1
  queue[tail] = i
  if i > 3 then queue[head], head = nil, head + 1 end
end
local count = 0
for _ in pairs(queue) do count = count + 1 end
show(count, queue[head], queue[tail], queue[head - 1])
