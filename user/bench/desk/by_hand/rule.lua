-- The rule of rule.klo, for the desk that is built by hand. It takes a batch, so that LuaJIT compiles
-- the loop with it.
local ffi = require("ffi")
local largest = ...
local MOST_EXPOSURE = 5000000

if not pcall(ffi.typeof, "struct order") then
    ffi.cdef([[
        struct order { int64_t id, due, target; int32_t price, quantity, trader; bool buys, refused; };
    ]])
end
local order_pointer, int_pointer = ffi.typeof("struct order *"), ffi.typeof("int64_t *")

local function allows(order, exposure)
    if order.target ~= order.id then return true end
    local quantity = order.quantity
    local after = tonumber(exposure[order.trader]) + (order.buys and quantity or -quantity)
    if quantity > largest or order.price <= 0 or math.abs(after) > MOST_EXPOSURE then return false end
    exposure[order.trader] = after
    return true
end

return function(orders, count, exposure)
    orders, exposure = ffi.cast(order_pointer, orders), ffi.cast(int_pointer, exposure)
    for i = 0, count - 1 do
        orders[i].refused = not allows(orders[i], exposure)
    end
end
