-- One viewer of a watch party. It follows whoever leads the room, and takes over if the leader vanishes.
local me = ...
local capture = cursors.capture
local playback = { "playback", me.room, { leader = capture("leader"), state = capture("state"), minute = capture("minute") } }

local function lead(minute)
  local mine = cursors.assert({ "playback", me.room, { leader = me.name, state = "playing", minute = minute } })
  cursors.sleep("2m")
  cursors.replace(mine, { "playback", me.room, { leader = me.name, state = "ended", minute = minute + 2 } })
end

-- Presence is leased: it holds while this program lives and its body renews it, and nobody has to clean it up.
cursors.assert({ "presence", me.room, me.name }, { lease = "5m" })
print("joins, and waits for the film")
cursors.interest(playback)

for change, now in cursors.observe(playback) do
  if change == "added" then
    print(("%s at minute %d, led by %s"):format(now.state, now.minute, now.leader))
    cursors.checkpoint({ leader = now.leader, state = now.state, minute = now.minute })
    if now.state == "ended" then
      return now.minute
    end
  elseif not cursors.interest(playback, { timeout = 0 }) then
    -- Nothing has replaced it. A tuple can be taken only once, so exactly one viewer gets the remote.
    if cursors.take({ "remote", me.room }, { timeout = 0 }) then
      print(("sees that %s has gone, and takes the remote"):format(now.leader))
      cursors.split(function() lead(now.minute) end)
    end
  end
end
