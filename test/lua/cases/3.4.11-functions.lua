local function count(...) return select("#", ...), ... end
local function none() end
show(count())
show(count(nil, nil))
show(count(none()))
show(count((none())))
show(count(none(), none()))
show(count "text", count { 1 }, count [[long]])

local function shift(first, second, ...)
  local third, fourth = ...
  return first, second, third, fourth, (...), #{ ... }
end
show(shift(1))
show(shift(1, 2, 3, 4, 5))
show(select(-1, 1, 2, 3), select(2, 1, 2, 3))

local account = { nested = { balance = 0 } }
function account.nested:deposit(amount) self.balance = self.balance + amount; return self end
function account.nested.peek(self) return self.balance end
local function once() show("evaluated once"); return account.nested end
show(once():deposit(5):deposit(6):peek())

local isOdd
local function isEven(n) if n == 0 then return true end return isOdd(n - 1) end
function isOdd(n) if n == 0 then return false end return isEven(n - 1) end
show(isEven(101))

local function gather(n, ...) if n == 0 then return ... end return gather(n - 1, n, ...) end
show(gather(6))
local function duplicate(a, a) return a end
show(duplicate(1, 2))
