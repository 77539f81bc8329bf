local function derivative(f) return function(x) return (f(x + 0.0001) - f(x - 0.0001)) / 0.0002 end end
local function compose(f, g) return function(x) return f(g(x)) end end
local function horner(rest, constant) return function(x) return rest(x) * x + constant end end

local function polynomial(coefficients)
  local f = function() return 0 end
  for _, constant in ipairs(coefficients) do f = horner(f, constant) end
  return f
end

local function integral(f, from, to)
  local width, sum = (to - from) / 1000, 0
  for i = 0, 999 do sum = sum + f(from + (i + 0.5) * width) end
  return sum * width
end

local function root(f, x)
  local slope = derivative(f)
  for _ = 1, 6 do x = x - f(x) / slope(x) end
  return x
end

local total = 0
for i = 0, 199 do
  local curve = polynomial({ 0.5, 0, 1 + i / 100, 2 })
  local stretch = compose(function(slope) return math.sqrt(1 + slope * slope) end, derivative(curve))
  total = total + root(function(stop) return integral(stretch, 0, stop) - 5 end, 1)
end
print(string.format("%.4f", total))
