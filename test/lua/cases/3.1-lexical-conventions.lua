show("\a\b\f\n\r\t\v\\\"\'", '\x41\xfF\65\0659\0', "\u{0}\u{7F}\u{80}\u{7FF}\u{800}\u{FFFF}\u{10FFFF}\u{7FFFFFFF}")
show("one\
two", "skip \z
       ped", "déjà")
show([[
first line break dropped
]], [==[ ]] ]=] \n ]==], [[]])
--[==[ a long
comment ]] ]==] show("after") --[ not long
show(3, 345, 0xff, 0xBEBADA, 3.0, 3., .5, 314.16e-2, 0.31416E1, 34e1, 0x0.1E, 0xA23p-4, 0X1.921FB54442D18P+1, 0x.8p1)
show(9007199254740993, 9223372036854775807, 9223372036854775808, -9223372036854775808, 0xffffffffffffffff, 0x1ffffffffffffffff)
show(1e308, 1e309, 5e-324, 0x1p-1074, 0x1p1023, 0x1p1024, 1 .. 2, 0xe+1)
local And, _end, goto_, nil1, class, this, arguments, undefined, eval = 1, 2, 3, 4, 5, 6, 7, 8, 9;;;
show(And, _end, goto_, nil1, class, this, arguments, undefined, eval, "${x}`*/</script>")
