local function above(field, limit) return function(o) return field(o) > limit end end
local function both(a, b) return function(o) return a(o) and b(o) end end
local function either(a, b) return function(o) return a(o) or b(o) end end
local function negate(a) return function(o) return not a(o) end end

local function build(depth, key)
  if depth == 0 then
    if key % 3 == 0 then return above(function(o) return o.price end, key * 37 % 1000) end
    if key % 3 == 1 then return above(function(o) return o.quantity end, key * 11 % 100) end
    return above(function(o) return o.venue end, key % 7)
  end
  local left, right = build(depth - 1, key * 2), build(depth - 1, key * 2 + 1)
  local joined = depth % 2 == 0 and both(left, right) or either(left, right)
  return key % 5 == 0 and negate(joined) or joined
end

local orders, seed, accepted = {}, 1, 0
for i = 1, 1000 do
  seed = (seed * 75 + 74) % 65537
  orders[i] = { price = seed % 1000, quantity = seed % 101, venue = seed % 8 }
end
for key = 1, 4 do
  local rule = build(5, key)
  for _ = 1, 1000 do
    for i = 1, #orders do
      if rule(orders[i]) then accepted = accepted + 1 end
    end
  end
end
print(accepted)
