local function range(from, to)
  local low, high = from:byte(), to:byte()
  return function(text, at, k)
    local c = text:byte(at)
    return c and c >= low and c <= high and k(at + 1)
  end
end

local function one(c) return range(c, c) end

local function seq(a, b)
  return function(text, at, k)
    return a(text, at, function(next) return b(text, next, k) end)
  end
end

local function either(a, b)
  return function(text, at, k) return a(text, at, k) or b(text, at, k) end
end

local function many(a)
  local function run(text, at, k)
    return a(text, at, function(next) return run(text, next, k) end) or k(at)
  end
  return run
end

local function some(a) return seq(a, many(a)) end

local letter, digit = range("a", "z"), range("0", "9")
local patterns = {
  seq(some(either(letter, digit)), seq(one("@"), seq(some(letter), seq(one("."), some(letter))))),
  seq(some(digit), seq(one("."), some(digit))),
  seq(many(letter), seq(one("i"), seq(one("n"), one("g")))),
}

local pieces = { "mail", "ing", "@", ".", "org", "42", "7", " ", "sort", "x", " " }
local parts, seed = {}, 3
for i = 1, 5000 do
  seed = seed * 48271 % 2147483647
  parts[i] = pieces[seed % 11 + 1]
end
local text = table.concat(parts)

local found, covered = 0, 0
for round = 1, 50 do
  for _, pattern in ipairs(patterns) do
    for start = round, #text do
      local matched = pattern(text, start, function(stop)
        covered = covered + stop - start
        return true
      end)
      if matched then found = found + 1 end
    end
  end
end
print(found .. " " .. covered)
