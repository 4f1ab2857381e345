-- Trusted: it alone may refund. It puts each request of one script to a person, and does exactly what they were shown.
local task = ...
local inbox = cursors.mailbox(task.desk)

for number = 1, 10 do
  local request, envelope = inbox:receive()
  cursors.out({ "question", task.script, number, request })
  local decision = cursors.take({ "decision", task.script, number, cursors.capture("verdict") }, { timeout = "3d" })
  cursors.take({ "question", task.script, number, cursors.any })

  if decision and decision.verdict == "approve" then
    local ok, refund = pcall(cursors.effect, "payments.refund", request)
    cursors.reply(envelope, ok and refund or { refused = refund.message })
  else
    cursors.reply(envelope, { refused = decision and "a person said no" or "nobody answered" })
  end
end
