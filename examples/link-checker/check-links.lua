--! needs: http
-- Crawls one site and reports its broken links. The queue and the set of seen pages are plain locals,
-- so a crawl that is killed goes on without fetching finished pages again.
local options = ...
local html = cursors.import("html")
local url = cursors.import("url")

local start = url.resolve(options.url, options.url)
local limit = options.limit or 500
local BATCH = 8

local queue, found_on = { start }, { [start] = start }
local broken, checked = json.array({}), 0

local function enqueue_links(page, response)
  for _, href in ipairs(html.links(response.body)) do
    -- After a redirect, links are relative to where it led.
    local link = url.resolve(response.url, href)
    if link and not found_on[link] and url.origin(link) == url.origin(start) then
      found_on[link] = page
      queue[#queue + 1] = link
    end
  end
end

local function record(page, outcome)
  local problem = outcome.error and outcome.error.message
  if not problem and outcome.value.status >= 400 then
    problem = "status " .. outcome.value.status
  end
  if problem then
    print(("broken: %s (%s)"):format(page, problem))
    broken[#broken + 1] = { url = page, found_on = found_on[page], problem = problem }
  elseif (outcome.value.headers["content-type"] or ""):find("text/html", 1, true) then
    enqueue_links(page, outcome.value)
  end
end

local function fetch_all(pages)
  local requests = {}
  for index, page in ipairs(pages) do
    requests[index] = { "http", { url = page }, { attempts = 3, backoff = "200ms", timeout = "20s" } }
  end
  local ok, answer = pcall(cursors.effects, requests)
  if not ok then
    ---@cast answer cursors.EffectError
    return answer.results or error(answer)
  end
  for index, response in ipairs(answer) do
    answer[index] = { value = response }
  end
  return answer
end

while checked < math.min(#queue, limit) do
  local pages = table.move(queue, checked + 1, math.min(checked + BATCH, #queue, limit), 1, {})
  for index, outcome in ipairs(fetch_all(pages)) do
    record(pages[index], outcome)
  end
  checked = checked + #pages
  cursors.checkpoint({ checked = checked, queued = #queue - checked, broken = #broken })
end

return { checked = checked, unchecked = #queue - checked, broken = broken }
