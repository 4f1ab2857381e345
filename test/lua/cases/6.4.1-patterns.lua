show(("hello world"):find("o w"))
show(("a.b"):find(".", 1, true))
show(("key = value"):find("(%w+)%s*=%s*(%w+)"))
show(("  trim  "):match("^%s*(.-)%s*$"), ("f(a(b)c)d"):match("%b()"), ("say 'hi' now"):match("(['\"])(.-)%1"))
show(("abc"):match("()b()"))
show(("THE (quick) fox"):gsub("%f[%a]%a+", "<%0>"))
show(("abc"):gsub("", "-"))
show(("abc d"):gsub("%w*", "x"))
show(("hello world"):gsub("(%w+) (%w+)", "%2 %1 %%"))
show(("aaa"):gsub("^a", "b"))
show(("aaa"):gsub("a", "b", 2))
show(("$a $b $c"):gsub("%$(%a)", { a = 1, b = false }))
show(("1 2 3"):gsub("%d", function(digit) return digit ~= "2" and (digit .. "x"):gsub("x", "y") end))
for key, value in ("a=1, b=2, c=3"):gmatch("(%w+)=(%w+)", 3) do show(key, value) end
for piece in ("a,,b,"):gmatch("[^,]*") do show(piece) end
for piece in ("^a^a"):gmatch("^a") do show(piece) end
for _, pattern in ipairs { "%", "[a", "(a", "a)", "%1", "%b", "%fx", "x[", ("(a)"):rep(33) } do
  try(string.match, ("a"):rep(40), pattern)
end
try(string.gsub, "a", "a", "%2")
try(string.gsub, "a", "a", "%x")
try(string.gsub, "a", "a", { a = {} })
try(string.gsub, "a", "a", function() error("from the callback") end)
