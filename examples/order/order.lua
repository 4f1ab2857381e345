-- Charges for an order, then ships it. If it cannot be shipped, the customer gets the money back.
-- Kill this at any moment and run it again with the same --id: it goes on from where it was.
local order = ...

local cents = 0
for _, item in ipairs(order.items) do
  cents = cents + item.cents * item.count
end

local charge = cursors.effect("payments.charge", { order = order.id, cents = cents })
print(("charged %d.%02d for order %s"):format(cents // 100, cents % 100, order.id))

-- This refunds on every way out but a shipment: a return, an error or `cursors cancel`.
local shipment
local refund <close> = setmetatable({}, {
  __close = function()
    if not shipment then
      cursors.effect("payments.refund", charge)
      print("refunded")
    end
  end,
})

print("waiting " .. order.grace .. " in case the customer cancels")
cursors.checkpoint({ stage = "grace period", cents = cents })
cursors.sleep(order.grace)

local ok, outcome = pcall(cursors.effect, "warehouse.ship", { order = order.id, items = order.items })
if not ok then
  print("cannot ship: " .. outcome.message)
  return { status = "refunded", cents = cents, reason = outcome.code }
end

shipment = outcome
print("shipped as " .. shipment.tracking)
return { status = "shipped", cents = cents, tracking = shipment.tracking }
