local function map(items, f)
  local result = {}
  for i = 1, #items do result[i] = f(items[i]) end
  return result
end

local function filter(items, keep)
  local result, count = {}, 0
  for i = 1, #items do
    if keep(items[i]) then
      count = count + 1
      result[count] = items[i]
    end
  end
  return result
end

local function fold(items, sum, f)
  for i = 1, #items do sum = f(sum, items[i]) end
  return sum
end

local function distance(a, b) return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) end

local function least_by(items, cost)
  return fold(items, items[1], function(best, item) return cost(item) < cost(best) and item or best end)
end

local function centre(points)
  local sum = fold(points, { x = 0, y = 0 }, function(a, b) return { x = a.x + b.x, y = a.y + b.y } end)
  local count = math.max(#points, 1)
  return { x = sum.x / count, y = sum.y / count }
end

local function improve(points, labels, centres)
  local labelled = map(points, function(point)
    return { point = point, cluster = least_by(labels, function(i) return distance(point, centres[i]) end) }
  end)
  return map(labels, function(i)
    local members = filter(labelled, function(item) return item.cluster == i end)
    return centre(map(members, function(item) return item.point end))
  end)
end

local seed, points = 13, {}
for i = 1, 2000 do
  seed = seed * 48271 % 2147483647
  points[i] = { x = seed % 1009, y = seed % 997 }
end

local labels, total = { 1, 2, 3, 4, 5, 6 }, 0
for attempt = 0, 40 - 1 do
  local centres = map(labels, function(i) return points[attempt * 6 + i] end)
  for step = 1, 20 do centres = improve(points, labels, centres) end
  total = total + fold(centres, 0, function(sum, c) return sum + c.x + 2 * c.y end)
end
print(string.format("%.3f", total))
