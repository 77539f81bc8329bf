local function symbol(character)
  local wanted = character:byte()
  return function(text, at)
    if text:byte(at) == wanted then return 0, at + 1 end
  end
end

local function digit()
  return function(text, at)
    local byte = text:byte(at)
    if byte and byte >= 48 and byte <= 57 then return byte - 48, at + 1 end
  end
end

local function either(a, b)
  return function(text, at)
    local value, next = a(text, at)
    if value then return value, next end
    return b(text, at)
  end
end

local function sequence(a, b, join)
  return function(text, at)
    local first, middle = a(text, at)
    if not first then return end
    local second, next = b(text, middle)
    if second then return join(first, second), next end
  end
end

local function repeated(first, more, join)
  return function(text, start)
    local value, at = first(text, start)
    if not value then return end
    while true do
      local item, next = more(text, at)
      if not item then return value, at end
      value, at = join(value, item), next
    end
  end
end

local function left(a) return a end
local function right(_, b) return b end
local sum
local number = repeated(digit(), digit(), function(a, b) return a * 10 + b end)
local opened = sequence(symbol("("), function(text, at) return sum(text, at) end, right)
local factor = either(number, sequence(opened, symbol(")"), left))
local product = repeated(factor, sequence(symbol("*"), factor, right), function(a, b) return a * b % 10007 end)
sum = repeated(product, sequence(symbol("+"), product, right), function(a, b) return (a + b) % 10007 end)

local text = "1"
for i = 0, 199 do text = text .. string.format("+%d*(%d+3*(%d+12))", i, i * 7, i % 9) end
local total = 0
for _ = 1, 4000 do total = total + sum(text, 1) end
print(total)
