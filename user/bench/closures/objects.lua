local function account(total)
  return {
    deposit = function(amount) total = total + amount end,
    withdraw = function(amount)
      if amount > total then return false end
      total = total - amount
      return true
    end,
    balance = function() return total end,
  }
end

local function with_fee(inner, fee)
  return {
    deposit = inner.deposit,
    withdraw = function(amount) return inner.withdraw(amount + fee) end,
    balance = inner.balance,
  }
end

local seed, refused, held = 1, 0, 0
for _ = 1, 20000 do
  local accounts = {}
  for i = 0, 99 do accounts[i + 1] = i % 4 == 0 and with_fee(account(500), 2) or account(500) end
  for step = 0, 999 do
    seed = (seed * 75 + 74) % 65537
    local amount = seed % 97
    if accounts[seed % 100 + 1].withdraw(amount) then
      accounts[step % 100 + 1].deposit(amount)
    else
      refused = refused + 1
    end
  end
  for _, a in ipairs(accounts) do held = held + a.balance() end
end
print(string.format("%d %d", refused, held))
