-- An order that a person must approve. While it waits it is a row in the database, and needs no process.
local order = ...
local capture = cursors.capture

local charge = cursors.effect("payments.charge", { order = order.id, cents = order.cents })

-- The request is an assertion, so it leaves the approvers' list as soon as the facet ends, however that happens.
local decision = cursors.facet(function()
  cursors.assert({ "needs approval", order.id, order.cents })
  print(([[waiting for: cursors out '["decision", "%s", "approve", "YOUR NAME"]']]):format(order.id))
  return cursors.take({ "decision", order.id, capture("verdict"), capture("by") }, { timeout = order.patience })
end)

if decision and decision.verdict == "approve" then
  local shipment = cursors.effect("warehouse.ship", { order = order.id, items = order.items })
  return { status = "shipped", by = decision.by, tracking = shipment.tracking }
end

cursors.effect("payments.refund", charge)
return decision and { status = "rejected", by = decision.by } or { status = "expired" }
