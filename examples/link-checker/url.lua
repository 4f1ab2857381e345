local url = {}

function url.origin(address)
  return address:lower():match("^https?://[^/?#]+")
end

local function remove_dots(path)
  local kept = {}
  for segment in path:gmatch("/([^/]*)") do
    if segment == ".." then
      table.remove(kept)
    elseif segment ~= "." then
      kept[#kept + 1] = segment
    end
  end
  if path:find("/%.%.?$") then
    kept[#kept + 1] = ""
  end
  return "/" .. table.concat(kept, "/")
end

--- Where `href` leads from the page at `base`, less any fragment; nil unless that is a web address.
function url.resolve(base, href)
  local origin = assert(url.origin(base), "a URL must start with http:// or https://")
  local page = base:match("^[^?#]*", #origin + 1)
  href = href:match("^%s*([^#]*)")

  local address
  if href:find("^%a[%w+.-]*:") then
    address = href
  elseif href:find("^//") then
    address = origin:match("^%a+:") .. href
  elseif href:find("^/") then
    address = origin .. href
  elseif href == "" then
    address = base:match("^[^#]*")
  elseif href:find("^%?") then
    address = origin .. page .. href
  else
    address = origin .. (page:match("^.*/") or "/") .. href
  end

  origin = url.origin(address)
  if not origin then
    return nil
  end
  local path, query = address:match("^([^?]*)(.*)", #origin + 1)
  return origin .. remove_dots(path) .. query
end

return url
