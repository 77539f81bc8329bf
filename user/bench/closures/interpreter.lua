local function variable()
  local value = 0
  return {
    get = function() return value end,
    set = function(source) return function() value = source() end end,
  }
end
local function number(n) return function() return n end end
local function add(a, b) return function() return a() + b() end end
local function times(a, b) return function() return a() * b() end end
local function modulo(a, b) return function() return a() % b() end end
local function less(a, b) return function() return a() < b() end end
local function sequence(steps) return function() for i = 1, #steps do steps[i]() end end end
local function when(test, body) return function() if test() then body() end end end
local function loop(test, body) return function() while test() do body() end end end

local n, d, found = variable(), variable(), variable()
local program = sequence({
  n.set(number(1)),
  loop(less(n.get, number(40000)), sequence({
    d.set(number(1)),
    loop(less(times(d.get, d.get), n.get), sequence({
      when(less(modulo(n.get, d.get), number(1)), found.set(add(found.get, number(1)))),
      d.set(add(d.get, number(1))),
    })),
    n.set(add(n.get, number(1))),
  })),
})
program()
print(found.get())
