-- Reads a web server's log with patterns and fills in a template.
local methods = { "GET", "POST", "PUT", "DELETE" }
local lines = {}
for i = 1, 4000 do
  lines[i] = string.format('10.0.%d.%d - user%d [%02d/Mar/2024:%02d:%02d:00] "%s /shop/item-%d?page=%d&sort=price" %d %d',
    i % 256, i * 7 % 256, i % 50, i % 28 + 1, i % 24, i % 60, methods[i % 4 + 1], i % 300, i % 9, i % 11 == 0 and 404 or 200, i * 13 % 5000)
end
local log = table.concat(lines, "\n")

local bytes, missing, parameters, written = 0, 0, 0, 0
for _ = 1, 40 do
  for line in log:gmatch("[^\n]+") do
    local address, user, time, method, url, status, size =
      line:match('^(%d+%.%d+%.%d+%.%d+) %- (%w+) (%b[]) "(%u+) (.-)" (%d+) (%d+)$')
    bytes = bytes + tonumber(size)
    if status == "404" then missing = missing + 1 end
    for name, value in url:gmatch("[?&](%a+)=([^&]*)") do parameters = parameters + #name + #value end
    local fields = { user = user, method = method:lower(), address = address, time = time:sub(2, -2) }
    local sentence = ("  $user sent $method from $address at $time  "):gsub("%$(%w+)", fields)
    written = written + #sentence:match("^%s*(.-)%s*$") + (url:find("sort=", 1, true) or 0)
  end
end
print(bytes, missing, parameters, written)
