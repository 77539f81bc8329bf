local function count_from(n)
  return { head = n, tail = function() return count_from(n + 1) end }
end

local function keep(at, wanted)
  while not wanted(at.head) do at = at.tail() end
  local rest = at.tail
  return { head = at.head, tail = function() return keep(rest(), wanted) end }
end

local function sieve(list)
  local prime = list.head
  return {
    head = prime,
    tail = function() return sieve(keep(list.tail(), function(n) return n % prime ~= 0 end)) end,
  }
end

local total = 0
for round = 0, 199 do
  local primes = sieve(count_from(2))
  for _ = 1, 200 + round do primes = primes.tail() end
  total = total + primes.head
end
print(total)
