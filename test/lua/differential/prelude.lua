-- Goes before every case. `show` prints values so that types and bytes can be told apart, and `try` shows a call.
local show, try
do
  local _ENV = { math = math, pcall = pcall, print = print, table = table, tostring = tostring, type = type }
  local function describe(value)
    local kind = type(value)
    if kind == "string" then
      return '"' .. value:gsub("[^ -~]", function(byte) return "\\" .. byte:byte() end) .. '"'
    elseif value ~= value then
      return "nan"
    elseif math.type(value) == "float" then
      return ("%.17gf"):format(value)
    end
    return (kind == "table" or kind == "function" or kind == "thread") and kind or tostring(value)
  end
  function show(...)
    local values = table.pack(...)
    for i = 1, values.n do values[i] = describe(values[i]) end
    print(table.concat(values, " "))
  end
  function try(f, ...) show(pcall(f, ...)) end
end
