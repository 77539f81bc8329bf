local function map(xs, f)
  local out = {}
  for i = 1, #xs do out[i] = f(xs[i]) end
  return out
end

local function filter(xs, keep)
  local out, n = {}, 0
  for i = 1, #xs do
    if keep(xs[i]) then n = n + 1; out[n] = xs[i] end
  end
  return out
end

local function fold(xs, acc, f)
  for i = 1, #xs do acc = f(acc, xs[i]) end
  return acc
end

local sales, seed = {}, 1
for i = 1, 2000 do
  seed = (seed * 75 + 74) % 65537
  sales[i] = { region = seed % 8, units = seed % 19 + 1, price = seed % 500 }
end

local function report(region, discount)
  local others = filter(sales, function(s) return s.region ~= region end)
  local cheaper = map(others, function(s)
    return { region = s.region, units = s.units, price = math.max(s.price - discount, 0) }
  end)
  local revenue = map(cheaper, function(s) return s.units * s.price end)
  local largest = fold(revenue, 0, math.max)
  local large = filter(revenue, function(r) return r * 2 > largest end)
  return fold(map(large, function(r) return r % 100 end), 0, function(sum, r) return sum + r end)
end

local checksum = 0
for round = 0, 5999 do checksum = (checksum + report(round % 8, round % 50)) % 1000003 end
print(checksum)
