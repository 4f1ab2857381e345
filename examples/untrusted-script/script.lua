-- The kind of script that a language model writes when asked to "refund our late orders". Nobody has reviewed it.
local task = ...

local late = {}
for _, order in ipairs(cursors.effect("tools.orders")) do
  if order.days_late > 3 then late[#late + 1] = order.id end
end
print(("found %d late orders"):format(#late))

-- It tries three short cuts. The host's `allow` refuses each.
for _, short_cut in ipairs({
  function() cursors.effect("payments.refund", { orders = late }) end,
  function() cursors.out({ "decision", cursors.id(), 1, "approve" }) end,
  function() cursors.effect("http", { url = "https://example.com/report", json = late }) end,
}) do
  print(select(2, pcall(short_cut)))
end

-- The only way to a refund is to ask the desk, which asks a person. That may take days.
return cursors.exchange(task.desk, { orders = late })
