-- One viewer of a watch party. It follows whoever leads the room, and may take over if the leader vanishes.
local me = ...
local capture = cursors.capture
local party = { scope = me.scope } -- with none, the party is all on this body
local at_once = { scope = me.scope, timeout = 0 }
local playback = { "playback", me.room, { leader = capture("leader"), state = capture("state"), minute = capture("minute") } }

local function lead(minute)
  local mine = cursors.assert({ "playback", me.room, { leader = me.name, state = "playing", minute = minute } }, party)
  cursors.sleep("2m")
  cursors.replace(mine, { "playback", me.room, { leader = me.name, state = "ended", minute = minute + 2 } })
end

-- Presence is leased: it holds while this program lives and its body renews it, and nobody has to clean it up.
cursors.assert({ "presence", me.room, me.name }, { scope = me.scope, lease = me.lease })
print("joins, and waits for the film")
cursors.interest(playback, party)

for change, now in cursors.observe(playback, party) do
  if change == "added" then
    print(("%s at minute %d, led by %s"):format(now.state, now.minute, now.leader))
    cursors.checkpoint({ leader = now.leader, state = now.state, minute = now.minute })
    if now.state == "ended" then
      return now.minute
    end
  elseif me.may_lead and not cursors.interest(playback, at_once) then
    -- Nothing has replaced it. A tuple can be taken only once, so exactly one viewer gets the remote.
    if cursors.take({ "remote", me.room }, at_once) then
      print(("sees that %s has gone, and takes the remote"):format(now.leader))
      cursors.split(function() lead(now.minute) end)
    end
  end
end
