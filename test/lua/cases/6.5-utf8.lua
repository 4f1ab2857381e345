local text = "aé€😀"
show(utf8.char(97, 233, 0x20ac, 0x1f600) == text, utf8.char(), utf8.char(0x7fffffff), utf8.charpattern)
show(utf8.len(text), utf8.len(text, 3))
show(utf8.codepoint(text, 1, -1))
show(utf8.offset(text, 3), utf8.offset(text, -1), utf8.offset(text, 0, 3), utf8.offset(text, 9))
for position, code in utf8.codes(text) do show(position, code) end
for character in text:gmatch(utf8.charpattern) do show(character) end
for _, bad in ipairs { "\xff", "a\x80", "\xc0\x80", "\xe2\x82", "\u{d800}", "\u{110000}" } do
  show(utf8.len(bad))
  show(utf8.len(bad, 1, -1, true))
  try(function() for _ in utf8.codes(bad) do end end)
end
