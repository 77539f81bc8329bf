local band, lshift, rshift = bit.band, bit.lshift, bit.rshift

local function wire()
  local level, watchers = false, {}
  return {
    get = function() return level end,
    set = function(value)
      if value == level then return end
      level = value
      for _, watcher in ipairs(watchers) do watcher() end
    end,
    watch = function(watcher) watchers[#watchers + 1] = watcher end,
  }
end

local pending, events = {}, 0
local function settle()
  while #pending > 0 do
    local due = pending
    pending = {}
    events = events + #due
    for _, action in ipairs(due) do action() end
  end
end

local function gate(a, b, logic)
  local out = wire()
  local function changed()
    local value = logic(a.get(), b.get())
    pending[#pending + 1] = function() out.set(value) end
  end
  a.watch(changed)
  b.watch(changed)
  return out
end

local function differ(p, q) return p ~= q end
local function both(p, q) return p and q end
local function either(p, q) return p or q end

local xs, ys, sums, carry = {}, {}, {}, wire()
for i = 1, 15 do
  local x, y = wire(), wire()
  local half = gate(x, y, differ)
  xs[i], ys[i], sums[i] = x, y, gate(half, carry, differ)
  carry = gate(gate(x, y, both), gate(half, carry, both), either)
end
sums[16] = carry

local seed, total = 5, 0
for round = 1, 30000 do
  seed = seed * 48271 % 2147483647
  for i = 1, 15 do
    xs[i].set(band(rshift(seed, i - 1), 1) == 1)
    ys[i].set(band(rshift(seed, i + 14), 1) == 1)
  end
  settle()
  for i = 1, 16 do
    if sums[i].get() then total = total + lshift(1, i - 1) end
  end
end
print(total .. " " .. events)
