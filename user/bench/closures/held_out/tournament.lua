local function copycat()
  local last = true
  return { choose = function() return last end, learn = function(other) last = other end }
end

local function grudger(patience)
  local wrongs = 0
  return {
    choose = function() return wrongs < patience end,
    learn = function(other) if not other then wrongs = wrongs + 1 end end,
  }
end

local function majority()
  local goodwill = 0
  return {
    choose = function() return goodwill >= 0 end,
    learn = function(other) goodwill = goodwill + (other and 1 or -1) end,
  }
end

local function periodic(period)
  local turn = 0
  return { choose = function() return turn % period ~= 0 end, learn = function() turn = turn + 1 end }
end

local function clumsy(inner, seed)
  return {
    choose = function()
      seed = seed * 75 % 65537
      if seed % 16 == 0 then return not inner.choose() end
      return inner.choose()
    end,
    learn = inner.learn,
  }
end

local function payoff(mine, theirs)
  if theirs then return mine and 3 or 5 end
  return mine and 0 or 1
end

local function play(a, b, turns)
  local score = 0
  for turn = 1, turns do
    local x, y = a.choose(), b.choose()
    a.learn(y)
    b.learn(x)
    score = score + payoff(x, y)
  end
  return score
end

local entrants = {
  function() return copycat() end,
  function(n) return grudger(1 + n % 5) end,
  function() return majority() end,
  function(n) return periodic(2 + n % 7) end,
  function(n) return clumsy(copycat(), n + 1) end,
  function(n) return clumsy(grudger(10), n + 2) end,
}
local scores = { 0, 0, 0, 0, 0, 0 }
for season = 0, 1000 - 1 do
  for i, entrant in ipairs(entrants) do
    for _, rival in ipairs(entrants) do
      scores[i] = scores[i] + play(entrant(season), rival(season + i - 1), 200)
    end
  end
end
print(table.concat(scores, " "))
