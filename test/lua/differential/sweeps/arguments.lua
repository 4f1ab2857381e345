-- Library functions on good and bad arguments of every kind.
local function list() return { "a", "b", "c", 4 } end
local values = table.pack(nil, 0, 1, 3, -1, -9, 2.0, 1.5, "2", "", "aé\0z", true, list, math.maxinteger, math.mininteger)
local function pick(i) return values[i] == list and list() or values[i] end

local function call(name, f, ...)
  local first = ...
  show(name, ...)
  try(function(...) return select(1, f(...)) end, ...)
  if type(first) == "table" then show(table.unpack(first, 0, 6)) end
end

local function sweep(library, names, ...)
  local fixed = table.pack(...)
  for name in names:gmatch("%w+") do
    call(name, library[name], ...)
    for i = 1, values.n do
      for j = 0, values.n do
        local args = { table.unpack(fixed, 1, fixed.n) }
        if args[1] == list then args[1] = list() end
        args[fixed.n + 1], args[fixed.n + 2] = pick(i), pick(j)
        call(name, library[name], table.unpack(args, 1, fixed.n + (j == 0 and 1 or 2)))
      end
    end
  end
end

sweep(math, "abs ceil floor fmod max min modf sqrt tointeger type ult")
sweep(string, "byte char find len lower match reverse sub upper")
sweep(string, "byte sub", "hello")
sweep(string, "find match", "a2b2", "2")
sweep(string, "find match", "a2b2", "()%a?")
sweep(string, "gsub", "a2b2", "%a")
sweep(utf8, "char len codepoint offset")
sweep(utf8, "len codepoint offset", "aé€z")
sweep(table, "concat insert pack")
sweep(table, "insert unpack", list)
sweep(table, "concat", list, ",")
sweep(_G, "rawequal rawget rawlen select tonumber type")
for from = -1, 4 do
  for through = -1, 5 do
    call("rep", string.rep, "ab", from, through > 2 and "," or nil)
    for to = 0, 4 do call("move", table.move, list(), from, through, to) end
  end
  call("remove", table.remove, list(), from + 1)
end
