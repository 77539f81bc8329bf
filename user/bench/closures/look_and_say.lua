local say

local function digits(n)
  if n == 0 then return nil end
  return { digit = n % 10, more = function() return digits(math.floor(n / 10)) end }
end

local function run_of(digit, count, rest)
  if rest and rest.digit == digit then return run_of(digit, count + 1, rest.more()) end
  return {
    digit = count,
    more = function() return { digit = digit, more = function() return say(rest) end } end,
  }
end

function say(seq)
  return seq and run_of(seq.digit, 1, seq.more())
end

local function each(seq, visit)
  while seq do
    visit(seq.digit)
    seq = seq.more()
  end
end

local length, checksum = 0, 0
for start = 1, 30 do
  local term = digits(start * 37)
  for step = 1, 35 do term = say(term) end
  each(term, function(digit)
    length = length + 1
    checksum = (checksum * 7 + digit) % 1000003
  end)
end
print(length .. " " .. checksum)
