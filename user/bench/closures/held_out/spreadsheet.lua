local floor, max = math.floor, math.max

local function cell()
  local formula, cached, stale, dependents = function() return 0 end, 0, true, {}
  return {
    value = function()
      if stale then
        cached = formula()
        stale = false
      end
      return cached
    end,
    define = function(f)
      formula = f
      if not stale then
        stale = true
        for i = 1, #dependents do dependents[i]() end
      end
    end,
    on_stale = function(notify) dependents[#dependents + 1] = notify end,
  }
end

local function derived(inputs, combine)
  local result = cell()
  local function formula()
    local total = inputs[1].value()
    for i = 2, #inputs do total = combine(total, inputs[i].value()) end
    return total
  end
  result.define(formula)
  for _, input in ipairs(inputs) do input.on_stale(function() result.define(formula) end) end
  return result
end

local entries, subtotals, peaks = {}, {}, {}
for sheet = 1, 12 do
  local lines = {}
  for row = 0, 19 do
    local quantity, price, tax = cell(), cell(), 100 + row % 3 * 10
    entries[#entries + 1] = quantity
    entries[#entries + 1] = price
    lines[row + 1] = derived({ quantity, price }, function(q, p) return floor(q * p * tax / 100) end)
  end
  subtotals[sheet] = derived(lines, function(a, b) return a + b end)
  peaks[sheet] = derived(lines, max)
end
local total = derived(subtotals, function(a, b) return a + b end)
local rest = derived({ total, derived(peaks, max) }, function(a, b) return a - b end)

local seed, checksum = 1, 0
for edit = 0, 300000 - 1 do
  seed = seed * 48271 % 2147483647
  local amount = floor(seed / 1000) % 500
  entries[seed % #entries + 1].define(function() return amount end)
  if edit % 3 == 2 then checksum = (checksum * 31 + rest.value()) % 1000000007 end
end
print(string.format("%d %d", checksum, total.value()))
