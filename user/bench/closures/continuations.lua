local function fib(n, k)
  if n < 2 then return k(n) end
  return fib(n - 1, function(a)
    return fib(n - 2, function(b) return k(a + b) end)
  end)
end

local function choose(from, to, k)
  for i = from, to do k(i) end
end

local function triples(limit, found)
  choose(1, limit, function(a)
    choose(a, limit, function(b)
      choose(b, limit, function(c)
        if a * a + b * b == c * c then found(a + b + c) end
      end)
    end)
  end)
end

local total = 0
for round = 0, 11999 do total = total + fib(12, function(x) return x + round % 2 end) end
triples(400, function(perimeter) total = total + perimeter end)
print(total)
