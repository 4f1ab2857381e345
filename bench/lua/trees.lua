-- A balanced search tree, and many short-lived expression trees.
local function height(node) return node and node.height or 0 end

local function measure(node)
  node.height = math.max(height(node.left), height(node.right)) + 1
  return node
end

local function rotate(node, from, to)
  local pivot = node[from]
  node[from] = pivot[to]
  pivot[to] = measure(node)
  return measure(pivot)
end

local function lift(node, heavy, light)
  local child = node[heavy]
  if height(child[light]) > height(child[heavy]) then node[heavy] = rotate(child, light, heavy) end
  return rotate(node, heavy, light)
end

local function insert(node, key)
  if not node then return { key = key, height = 1 } end
  if key < node.key then node.left = insert(node.left, key) else node.right = insert(node.right, key) end
  local tilt = height(node.left) - height(node.right)
  if tilt > 1 then return lift(node, "left", "right") end
  if tilt < -1 then return lift(node, "right", "left") end
  return measure(node)
end

local root
for i = 1, 100000 do root = insert(root, i * 7919 % 100003) end

local function build(depth)
  if depth == 0 then return { kind = "number", value = 3 } end
  return { kind = depth % 2 == 0 and "add" or "multiply", left = build(depth - 1), right = build(depth - 1) }
end

local function evaluate(node)
  if node.kind == "number" then return node.value end
  local left, right = evaluate(node.left), evaluate(node.right)
  return (node.kind == "add" and left + right or left * right) % 10007
end

local total = 0
for round = 1, 600 do total = total + evaluate(build(8 + round % 5)) end
print(root.key, root.height, total)
