// The Lua that the bodies run.

export const PUBLISHER = `
  local job = ...
  local filler, here = string.rep("x", job.bytes), { scope = job.scope }
  for n = job.from, job.from + job.count - 1 do cursors.out({ "item", n, filler }, here) end`;

export const OBSERVER = `
  local job, seen = ..., 0
  local pattern = { "item", cursors.capture("n"), cursors.capture("filler") }
  for change, item in cursors.observe(pattern, { scope = job.scope }) do
    assert(change == "added" and item.n == seen and #item.filler == job.bytes)
    seen = seen + 1
    if seen == job.count then return cursors.effect("woke", seen) end
  end`;

export const WAITER = `
  local scope, round = ..., 0
  while true do
    local go = cursors.interest({ "go", round, cursors.capture("word") }, { scope = scope })
    cursors.effect("woke", go.word)
    round = round + 1
  end`;

export const TAKER = `
  local here, taken = { scope = ... }, json.array{}
  while true do
    local n = cursors.take({ "item", cursors.capture("n"), cursors.any }, here).n
    if n < 0 then return taken end
    taken[#taken + 1] = n
  end`;

export const PLACER = `--! needs:
  local job = ...
  local function work(steps)
    local number = 0
    for _ = 1, steps do number = cursors.effect("increment", number) end
    return number
  end
  return cursors.join(cursors.exec(work, { needs = { "increment" }, args = job.steps, scope = job.scope }))`;

export const RESIDENT = `
  local job = ...
  cursors.assert({ "here", job.name }, { scope = job.scope, lease = job.lease })
  if not job.isWatching then return cursors.take({ "never" }, { scope = job.scope }) end
  for _ in cursors.observe({ "here", cursors.any }, { scope = job.scope }) do end`;
