-- Begins in the browser, takes one step on a body that has a disk, and comes back.
local note = ...
local _, words = note:gsub("%S+", "")

-- The function takes `note` with it. Only the body that runs it needs `nvme`.
local writing = cursors.exec(function()
  return cursors.effect("nvme", note .. "\n")
end, { needs = { "nvme" } })

local stored = cursors.join(writing)
return ("%d %s kept in %s"):format(words, words == 1 and "word" or "words", stored.file)
