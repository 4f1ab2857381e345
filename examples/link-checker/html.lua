local html = {}

--- The values of a page's `href` and `src` attributes, in order.
function html.links(page)
  local links = {}
  for tag in page:gsub("<!%-%-.-%-%->", ""):gmatch("<%a[^<>]*>") do
    for name, at in tag:gmatch("%s([%w-]+)%s*=%s*()") do
      if name:lower() == "href" or name:lower() == "src" then
        local link = tag:match('^"([^"]*)"', at) or tag:match("^'([^']*)'", at) or tag:match("^[^%s>]*", at)
        links[#links + 1] = link:gsub("&amp;", "&")
      end
    end
  end
  return links
end

return html
