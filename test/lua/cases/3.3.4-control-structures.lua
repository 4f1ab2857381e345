for _, value in ipairs { 0, "", 0 / 0, false, 0.0 } do
  if value == "" then show("empty") elseif value then show("true") else show("false") end
end

local n = 0
while true do
  n = n + 1
  if n > 3 then break end
  repeat
    local done = n % 2 == 1
    n = n + 1
    if n == 3 then break end
  until done
  show(n)
end

for i = 1, 3 do
  for j = 1, 3 do
    if j == 2 then goto continue end
    if i == 2 then goto nextRow end
    if i + j == 6 then goto done end
    show(i, j)
    ::continue::
  end
  ::nextRow::
end
::done::

do
  local getters, k = {}, 0
  ::again::
  local own = k
  getters[#getters + 1] = function() own = own + 10; return own end
  k = k + 1
  if k < 3 then goto again end
  show(getters[1](), getters[2](), getters[1](), getters[3]())
end

local function machine(state)
  local trail = ""
  if state == "b" then goto b end
  ::a:: trail = trail .. "a"
  if #trail > 5 then goto finish end
  ::b:: trail = trail .. "b"
  if #trail % 3 == 0 then goto b end
  goto a
  ::finish:: return trail
end
show(machine("a"), machine("b"))

do
  goto last
  local skipped = 1
  ::last::
end
do return show("early") end
show("not reached")
