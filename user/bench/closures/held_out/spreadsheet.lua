local function fold(items, sum, f)
  for i = 1, #items do sum = f(sum, items[i]) end
  return sum
end

local function input(current)
  local readers = {}
  return {
    cell = {
      value = function() return current end,
      on_change = function(reader) readers[#readers + 1] = reader end,
    },
    set = function(value)
      current = value
      for _, reader in ipairs(readers) do reader() end
    end,
  }
end

local function formula(sources, compute)
  local cached, readers = nil, {}
  local function forget()
    if not cached then return end
    cached = nil
    for _, reader in ipairs(readers) do reader() end
  end
  for _, source in ipairs(sources) do source.on_change(forget) end
  return {
    value = function()
      if not cached then cached = compute() end
      return cached
    end,
    on_change = function(reader) readers[#readers + 1] = reader end,
  }
end

local inputs, row = {}, {}
for column = 1, 40 do
  inputs[column] = input(column - 1)
  row[column] = inputs[column].cell
end
for depth = 0, 11 do
  local next = {}
  for column, a in ipairs(row) do
    local b, kind = row[column % 40 + 1], (depth + column - 1) % 3
    if kind == 0 then
      next[column] = formula({ a, b }, function() return (a.value() + b.value()) % 10007 end)
    elseif kind == 1 then
      next[column] = formula({ a, b }, function() return math.abs(a.value() - b.value()) end)
    else
      next[column] = formula({ a, b }, function() return math.max(a.value(), b.value()) + depth end)
    end
  end
  row = next
end
local sum = formula(row, function()
  return fold(row, 0, function(total, cell) return total + cell.value() end)
end)

local seed, checksum = 17, 0
for edit = 1, 40000 do
  seed = seed * 48271 % 2147483647
  inputs[seed % 40 + 1].set(seed % 1001)
  checksum = (checksum + sum.value()) % 1000003
end
print(checksum)
