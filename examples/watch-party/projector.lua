-- Leads a party of many bodies. It alone says where the film is, so no two clocks have to agree.
local me = ...
local leased = { scope = me.scope, lease = me.lease }
local remote = cursors.mailbox("remote", { scope = me.scope })
local LAST_MINUTE = 90
local state, minute = "paused", 0

local function playback()
  return { "playback", me.room, { leader = me.name, state = state, minute = minute } }
end

-- Any guest can send anything, so what makes no sense is ignored.
local function obey(press)
  if press == "play" then
    state, minute = "playing", minute % LAST_MINUTE
  elseif press == "pause" then
    state = "paused"
  elseif type(press) == "number" and math.tointeger(press) and press >= 0 and press <= LAST_MINUTE then
    minute = math.tointeger(press)
  end
end

cursors.assert({ "presence", me.room, me.name }, leased)
local shown = cursors.assert(playback(), leased)
while true do
  -- The film is a time-lapse, of a minute a second.
  local press, why = remote:receive{ timeout = state == "playing" and "1s" or nil }
  if why == "timeout" then minute = minute + 1 else obey(press) end
  if minute == LAST_MINUTE then state = "paused" end
  cursors.replace(shown, playback())
end
