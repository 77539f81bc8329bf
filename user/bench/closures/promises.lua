local queue = {}

local function promise()
  local result, waiting = nil, {}
  return {
    resolve = function(value)
      result = value
      for _, callback in ipairs(waiting) do queue[#queue + 1] = function() callback(value) end end
    end,
    after = function(callback)
      if result then
        queue[#queue + 1] = function() callback(result) end
      else
        waiting[#waiting + 1] = callback
      end
    end,
  }
end

local function mapped(source, f)
  local next = promise()
  source.after(function(value) next.resolve(f(value)) end)
  return next
end

local total = 0
for round = 0, 99999 do
  local first = promise()
  local last = first
  for step = 0, 19 do last = mapped(last, function(value) return (value * 3 + step) % 1009 end) end
  last.after(function(value) total = total + value end)
  first.resolve(round)
  while #queue > 0 do table.remove(queue)() end
end
print(total)
