local function vend(m, action)
  local kind, amount = action.kind, action.amount
  if kind == "coin" then return { credit = m.credit + amount, stock = m.stock, takings = m.takings } end
  if kind == "choose" then
    return { credit = m.credit - amount, stock = m.stock - 1, takings = m.takings + amount }
  end
  if kind == "refund" then return { credit = 0, stock = m.stock, takings = m.takings } end
  return { credit = m.credit, stock = m.stock + amount, takings = m.takings }
end

local function store(reduce, layers)
  local current, subscribers = { credit = 0, stock = 0, takings = 0 }, {}
  local function state() return current end
  local function dispatch(action)
    current = reduce(current, action)
    for _, subscriber in ipairs(subscribers) do subscriber(current) end
  end
  for _, layer in ipairs(layers) do dispatch = layer(state, dispatch) end
  return {
    dispatch = dispatch,
    state = state,
    subscribe = function(subscriber) subscribers[#subscribers + 1] = subscriber end,
  }
end

local function on_change(select, changed)
  local last = 0
  return function(m)
    local value = select(m)
    if value ~= last then
      last = value
      changed(value)
    end
  end
end

local refused, actions = 0, 0
local machine = store(vend, {
  function(state, next)
    return function(action)
      next(action)
      if state().stock == 0 then next({ kind = "restock", amount = 25 }) end
    end
  end,
  function(state, next)
    return function(action)
      if action.kind == "choose" and state().credit < action.amount then
        refused = refused + 1
      else
        next(action)
      end
    end
  end,
  function(state, next)
    return function(action)
      actions = actions + 1
      next(action)
    end
  end,
})

local low_stock, shown = 0, 0
machine.subscribe(on_change(function(m) return m.stock end, function(stock)
  if stock < 3 then low_stock = low_stock + 1 end
end))
machine.subscribe(on_change(function(m) return m.credit end, function(credit)
  shown = (shown + credit) % 1000003
end))

local seed = 23
for i = 1, 3600000 do
  seed = seed * 75 % 65537
  local kind = seed % 10
  machine.dispatch(kind < 6 and { kind = "coin", amount = 10 + 10 * kind }
    or kind < 9 and { kind = "choose", amount = 50 + seed % 70 } or { kind = "refund", amount = 0 })
end
print(table.concat({ machine.state().takings, actions, refused, low_stock, shown }, " "))
