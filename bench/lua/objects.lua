-- A small particle world: classes, inheritance and operator metamethods.
local Vector = {}
Vector.__index = Vector
local function vector(x, y) return setmetatable({ x = x, y = y }, Vector) end
function Vector.__add(a, b) return vector(a.x + b.x, a.y + b.y) end
function Vector:scaled(factor) return vector(self.x * factor, self.y * factor) end

local Body = {}
Body.__index = Body
function Body.new(class, position, velocity)
  return setmetatable({ position = position, velocity = velocity, bounces = 0 }, class)
end
function Body:drag() return 1 end
function Body:bounce(axis)
  self.velocity[axis] = -self.velocity[axis]
  self.bounces = self.bounces + 1
end
function Body:step(seconds)
  self.position = self.position + self.velocity:scaled(seconds * self:drag())
  if self.position.x < 0 or self.position.x > 100 then self:bounce("x") end
  if self.position.y < 0 or self.position.y > 100 then self:bounce("y") end
end

local Feather = setmetatable({}, Body)
Feather.__index = Feather
function Feather:drag() return 0.25 end

local bodies = {}
for i = 1, 500 do
  bodies[i] = Body.new(i % 3 == 0 and Feather or Body, vector(i % 97 + 0.5, i % 89 + 0.5), vector(i % 13 - 6.5, i % 7 - 3.5))
end
for _ = 1, 3000 do
  for _, body in ipairs(bodies) do body:step(0.1) end
end
local bounces = 0
for _, body in ipairs(bodies) do bounces = bounces + body.bounces end
print(bounces, bodies[1].position.x)
