local function fold(items, sum, f)
  for i = 1, #items do sum = f(sum, items[i]) end
  return sum
end

local function compose(f, g) return function(x) return g(f(x)) end end
local function text(s) return function() return s end end
local function wrap(open)
  return function(close) return function(s) return open .. s .. close end end
end
local function tag(name) return wrap("<" .. name .. ">")("</" .. name .. ">") end
local function unit(name) return function(n) return n .. " " .. name end end

local function choose(test, yes, no)
  return function(parcel)
    if test(parcel) then return yes(parcel) end
    return no(parcel)
  end
end

local function sequence(parts)
  return function(parcel)
    return fold(parts, "", function(line, part) return line .. part(parcel) end)
  end
end

local function city(parcel) return parcel.city end
local function grams(parcel) return parcel.grams end
local function urgent(parcel) return parcel.urgent end
local weight = choose(function(parcel) return parcel.grams >= 1000 end,
  compose(compose(grams, function(n) return math.floor(n / 1000) end), unit("kg")), compose(grams, unit("g")))
local columns = {
  compose(function(parcel) return tostring(parcel.id) end, wrap("#")(".")),
  choose(urgent, compose(city, tag("b")), city),
  weight,
  choose(urgent, text("today"), text("this week")),
}
for i, column in ipairs(columns) do columns[i] = compose(column, tag("td")) end
local render = compose(sequence(columns), tag("tr"))

local cities = { "Oslo", "Lima", "Nairobi", "Osaka", "Montevideo", "Perth", "Quebec" }
local seed, length, heavy = 29, 0, 0
for id = 0, 400000 - 1 do
  seed = seed * 48271 % 2147483647
  local line = render({ id = id, city = cities[seed % 7 + 1], grams = seed % 3001, urgent = seed % 5 == 0 })
  length = length + #line
  if line:find("kg", 1, true) then heavy = heavy + 1 end
end
print(length .. " " .. heavy)
