local upvalue, holder = nil, { inner = {}, text = "abc" }
local constant <const> = nil
for _, fail in ipairs {
  function() local x; return x.field end,
  function() local x; x.field = 1 end,
  function() return upvalue.field end,
  function() upvalue[1] = 1 end,
  function() return global.field end,
  function() return constant.field end,
  function() return holder.missing.field end,
  function() return holder.inner.missing.field end,
  function() return holder["with space"].field end,
  function() return holder[1].field end,
  function() local key = "k"; return holder[key].field end,
  function() return (holder.missing).field end,
  function() holder.text.field = 1 end,
  function() local x; x() end,
  function() upvalue() end,
  function() global() end,
  function() holder.missing() end,
  function() holder:missing() end,
  function() holder.missing:method() end,
  function() holder.text:missing() end,
  function() return holder.inner() end,
  function() ("text")() end,
  function() (function() end)()() end,
  function() local x; return x + 1 end,
  function() local x = {}; return 1 - x end,
  function() return global * upvalue end,
  function() return -holder end,
  function() return holder.text + 1 end,
  function() return {} + "1" end,
  function() return holder.text | 1 end,
  function() return "1.5" | 1 end,
  function() local x = 1.5; return x & 1 end,
  function() local x = 2 ^ 63; return 1 << x end,
  function() return ~holder.inner end,
  function() local x = true; return "a" .. x end,
  function() return global .. "a" .. "b" end,
  function() return "a" .. holder.inner .. upvalue end,
  function() return #global end,
  function() local x = 5; return #x end,
  function() return 1 < "2" end,
  function() return {} <= {} end,
  function() return nil > 1 end,
  function() return 1 // 0 end,
  function() return 1 % 0 end,
  function() for _ = "a", 2 do end end,
  function() for _ = 1, {} do end end,
  function() for _ = 1, 2, nil do end end,
  function() for _ = 1, 2, 0 do end end,
  function() for _ in nil do end end,
  function() for _ in pairs(nil) do end end,
  function() for _ in ipairs() do end end,
  function() for _ in next, 5 do end end,
  function() local x <close> = 1 end,
  function() return setmetatable({}, { __name = "Point" }) + 1 end,
  function() return setmetatable({}, { __add = 5 }) + 1 end,
  function() return setmetatable({}, { __index = 5 }).x end,
  function() return ("x"):rep() end,
  function() return ("x"):rep({}) end,
  function() return string.rep("x", 1.5) end,
  function() local renamed = string.rep; return (renamed()) end,
  function() return (setmetatable({}, { __index = string }):upper()) end,
  function() return (math.floor(table.unpack {})) end,
  function() return (math.floor(nil)) end,
  function()
    return 1 +
      2 *
      upvalue
  end,
  function()
    return holder
      .inner
      .missing
      .field
  end,
  function()
    holder
      .inner
      :missing(
        1
      )
  end,
  function()
    holder.missing.field = {
      1,
    }
  end,
  function()
    function holder.missing.method()
    end
  end,
} do
  try(fail)
end
