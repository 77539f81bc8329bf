local function range(next, to)
  return function()
    if next >= to then return nil end
    next = next + 1
    return next - 1
  end
end

local function mapped(source, f)
  return function()
    local x = source()
    return x and f(x)
  end
end

local function filtered(source, keep)
  return function()
    for x in source do
      if keep(x) then return x end
    end
  end
end

local function take(source, left)
  return function()
    if left == 0 then return nil end
    left = left - 1
    return source()
  end
end

local function zip_with(a, b, f)
  return function()
    local x = a()
    local y = x and b()
    return y and f(x, y)
  end
end

local function sum(source)
  local total = 0
  for x in source do total = total + x end
  return total
end

local checksum = 0
for round = 0, 399 do
  local squares = mapped(filtered(range(round, 100000), function(x) return x % 3 ~= 0 end),
    function(x) return (x % 1000) * (x % 1000) end)
  local odds = filtered(mapped(range(0, 100000), function(x) return x + round end),
    function(x) return x % 2 == 1 end)
  local zipped = zip_with(squares, odds, function(a, b) return (a + b) % 1009 end)
  checksum = (checksum + sum(take(zipped, 20000))) % 1000003
end
print(checksum)
