local function emitter()
  local listeners = {}
  return {
    on = function(listener) listeners[#listeners + 1] = listener end,
    emit = function(value)
      for i = 1, #listeners do listeners[i](value) end
    end,
  }
end

local function every(n, listener)
  local seen = 0
  return function(value)
    seen = seen + 1
    if seen == n then seen = 0; listener(value) end
  end
end

local function on_change(listener)
  local last = -1
  return function(value)
    if value ~= last then last = value; listener(value) end
  end
end

local ticks, bars = emitter(), emitter()
local count, highest, total, alerts, seed = 0, 0, 0, 0, 1
ticks.on(function() count = count + 1 end)
ticks.on(function(price) if price > highest then highest = price end end)
ticks.on(every(4, function(price) bars.emit(math.floor(price / 100)) end))
for level = 1, 4 do
  bars.on(on_change(function(bar) if bar > level * 2 then alerts = alerts + 1 end end))
end
bars.on(function(bar) total = total + bar end)

for _ = 1, 10000000 do
  seed = (seed * 75 + 74) % 65537
  ticks.emit(seed % 1000)
end
print(string.format("%d %d %d %d", count, highest, total, alerts))
