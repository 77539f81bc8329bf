local function fold(items, sum, f)
  for i = 1, #items do sum = f(sum, items[i]) end
  return sum
end

local function below(feature, limit)
  return function(loan) return feature(loan) < limit end
end

local function branch(test, yes, no)
  return function(loan)
    if test(loan) then return yes(loan) end
    return no(loan)
  end
end

local function vote(trees)
  return function(loan)
    return fold(trees, 0, function(sum, tree) return sum + tree(loan) end)
  end
end

local function grow(depth, features, random)
  if depth == 0 then
    local score = random(21) - 10
    return function() return score end
  end
  local feature = features[random(#features) + 1]
  local test = below(feature, 10 + random(80))
  local yes = grow(depth - 1, features, random)
  local no = grow(depth - 1, features, random)
  return branch(test, yes, no)
end

local seed = 7
local function random(bound)
  seed = seed * 48271 % 2147483647
  return seed % bound
end
local features = {
  function(loan) return loan.income end,
  function(loan) return loan.debt end,
  function(loan) return loan.years * 2.5 end,
  function(loan) return 100 * loan.debt / (loan.income + loan.debt + 1) end,
  function(loan) return loan.late * 12 end,
}
local trees = {}
for i = 0, 11 do trees[i + 1] = grow(3 + i % 3, features, random) end
local score = vote(trees)

local granted, total = 0, 0
for i = 1, 200000 do
  local n = random(1000000000)
  local points = score({ income = n % 101, debt = n % 97, years = n % 41, late = n % 9 })
  total = total + points
  if points > 0 then granted = granted + 1 end
end
print(granted .. " " .. total)
