local function source(seed)
  return function(bound)
    seed = seed * 48271 % 2147483647
    return seed % bound
  end
end

local function between(low, high) return function(draw) return low + draw(high - low + 1) end end
local function mapped(gen, f) return function(draw) return f(gen(draw)) end end
local function bind(gen, f) return function(draw) return f(gen(draw))(draw) end end
local function one_of(gens) return function(draw) return gens[draw(#gens) + 1](draw) end end

local function such_that(gen, test)
  return function(draw)
    while true do
      local value = gen(draw)
      if test(value) then return value end
    end
  end
end

local function list_of(length, gen)
  return function(draw)
    local items = {}
    for i = 1, length(draw) do items[i] = gen(draw) end
    return items
  end
end

local function failures(gen, holds)
  local draw, failed = source(1), 0
  for _ = 1, 150000 do
    if not holds(gen(draw)) then failed = failed + 1 end
  end
  return failed
end

local function fold(items, total, f)
  for i = 1, #items do total = f(total, items[i]) end
  return total
end

local function any(items, test)
  for i = 1, #items do if test(items[i]) then return true end end
  return false
end

local function all(items, test)
  for i = 1, #items do if not test(items[i]) then return false end end
  return true
end

local function add(a, b) return a + b end

local coin = one_of({
  between(1, 9),
  mapped(between(1, 20), function(n) return n * 5 end),
  such_that(between(1, 99), function(n) return n % 2 == 1 end),
})
local span = bind(between(0, 1000), function(from)
  return mapped(between(from, from + 50), function(to) return { from = from, to = to } end)
end)
local purses = failures(list_of(between(0, 12), coin), function(coins) return fold(coins, 0, add) < 400 end)
local diaries = failures(list_of(between(1, 8), span), function(spans)
  return all(spans, function(a)
    return not any(spans, function(b) return a.from < b.from and b.from < a.to end)
  end)
end)
local slots = failures(such_that(span, function(s) return s.to - s.from > 30 end), function(s)
  return math.floor(s.from / 100) == math.floor(s.to / 100)
end)
print(string.format("%d %d %d", purses, diaries, slots))
