local function carve(side, random, passage)
  local seen = {}
  for room = 0, side * side - 1 do seen[room] = false end
  local function dig(x, y)
    seen[y * side + x] = true
    local function towards(nx, ny)
      if nx < 0 or ny < 0 or nx >= side or ny >= side or seen[ny * side + nx] then return end
      passage(y * side + x, ny * side + nx)
      dig(nx, ny)
    end
    local first = random(4)
    for turn = 0, 3 do
      local way = (first + turn) % 4
      if way == 0 then towards(x + 1, y)
      elseif way == 1 then towards(x, y + 1)
      elseif way == 2 then towards(x - 1, y)
      else towards(x, y - 1) end
    end
  end
  dig(0, 0)
end

local seed = 9
local function random(bound)
  seed = seed * 75 % 65537
  return math.floor(seed / 16) % bound
end

local dead_ends, longest = 0, 0
for round = 0, 1000 - 1 do
  local side = 30 + round % 15
  local exits = {}
  for room = 0, side * side - 1 do exits[room] = {} end
  carve(side, random, function(from, to) table.insert(exits[from], to) end)
  local deepest = 0
  local function walk(room, depth)
    if #exits[room] == 0 then dead_ends = dead_ends + 1 end
    if depth > deepest then deepest = depth end
    for _, next in ipairs(exits[room]) do walk(next, depth + 1) end
  end
  walk(0, 0)
  longest = longest + deepest
end
print(dead_ends .. " " .. longest)
