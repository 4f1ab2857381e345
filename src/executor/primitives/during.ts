// `cursors.during` is written in Lua, since it is a loop that waits. Its source is compiled into each program, so a
// continuation that waits inside it keeps the version that it began with.

export const DURING = "[cursors.during]";

/** It is given the primitives that it needs, because a program may have changed its own globals. */
const SOURCE = `local observe, split, cancel, sleep, supervise, pattern, behaviour, options = ...
return split(function()
  local running = {}
  for change, match, id in observe(pattern, options) do
    if change == "added" then
      running[id] = supervise(function()
        behaviour(match)
        while true do sleep("3650d") end
      end)
    else
      cancel(running[id])
      running[id] = nil
    end
  end
end)
`;

export const BUILT_IN_MODULES = { [DURING]: new TextEncoder().encode(SOURCE) };
