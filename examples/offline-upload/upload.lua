--! needs: http
-- Sends a file in parts. The file is in the continuation's state, so it needs no page that remembers it.
local file = ...
local PART_BYTES = 256 * 1024
local size = #file.bytes

local function progress(sent)
  return { "uploading", cursors.id(), file.name, sent, size }
end

local shown = cursors.assert(progress(0))
for offset = 0, math.max(size - 1, 0), PART_BYTES do
  local part = file.bytes:sub(offset + 1, offset + PART_BYTES)
  local url = ("%s/uploads/%s?offset=%d"):format(file.server, cursors.id(), offset)
  -- Being offline is not a reason to give up, however long it lasts.
  local answer = cursors.effect("http", { url = url, method = "PUT", body = part }, { attempts = 100000 })
  if answer.status ~= 200 then
    cursors.out({ "finished", file.name, "refused with status " .. answer.status })
    return
  end
  cursors.replace(shown, progress(offset + #part))
end
cursors.out({ "finished", file.name, "uploaded" })
