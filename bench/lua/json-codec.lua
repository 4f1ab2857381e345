-- A JSON encoder and decoder written in Lua.
local escapes = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n" }
local unescapes = { ['"'] = '"', ["\\"] = "\\", n = "\n" }

local function encode(value, out)
  local kind = type(value)
  if kind == "string" then
    out[#out + 1] = '"' .. value:gsub('["\\\n]', escapes) .. '"'
  elseif kind ~= "table" then
    out[#out + 1] = tostring(value)
  elseif #value > 0 then
    for i, item in ipairs(value) do
      out[#out + 1] = i == 1 and "[" or ","
      encode(item, out)
    end
    out[#out + 1] = "]"
  else
    local separator = "{"
    for key, item in pairs(value) do
      out[#out + 1] = separator .. '"' .. key .. '":'
      encode(item, out)
      separator = ","
    end
    out[#out + 1] = "}"
  end
  return out
end

local function decodeString(text, at)
  local result = ""
  while true do
    local stop = text:find('["\\]', at)
    result = result .. text:sub(at, stop - 1)
    if text:sub(stop, stop) == '"' then return result, stop + 1 end
    result = result .. unescapes[text:sub(stop + 1, stop + 1)]
    at = stop + 2
  end
end

local function decode(text, at)
  at = text:find("%S", at)
  local first = text:sub(at, at)
  if first == '"' then return decodeString(text, at + 1) end
  if first == "[" or first == "{" then
    local result = {}
    repeat
      local key = #result + 1
      if first == "{" then key, at = decode(text, at + 1) end
      result[key], at = decode(text, at + 1)
    until text:sub(at, at) ~= ","
    return result, at + 1
  end
  local word = text:match("^[%w.+-]+", at)
  return tonumber(word) or word == "true", at + #word
end

local orders = {}
for i = 1, 300 do
  orders[i] = {
    id = i, paid = i % 2 == 0, note = 'leave at "door" ' .. i .. "\nthanks",
    lines = { { sku = "A-" .. i, count = i % 5, price = i * 1.25 }, { sku = "B", count = 1, price = 9.99 } },
  }
end

local size = 0
for _ = 1, 140 do
  local text = table.concat(encode(orders, {}))
  orders = decode(text, 1)
  size = size + #text
end
print(size, orders[300].lines[1].price)
