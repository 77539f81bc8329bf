local floor, min, remove = math.floor, math.min, table.remove

local function history()
  local done, undone = {}, {}
  return {
    perform = function(edit)
      edit.apply()
      done[#done + 1] = edit
      if #undone > 0 then undone = {} end
    end,
    undo = function()
      local edit = remove(done)
      if edit then edit.revert(); undone[#undone + 1] = edit end
    end,
    redo = function()
      local edit = remove(undone)
      if edit then edit.apply(); done[#done + 1] = edit end
    end,
  }
end

local function group(edits)
  return {
    apply = function() for i = 1, #edits do edits[i].apply() end end,
    revert = function() for i = #edits, 1, -1 do edits[i].revert() end end,
  }
end

local levels = {}
for channel = 1, 64 do levels[channel] = 0 end

local function adjust(channel, change)
  local before = 0
  return {
    apply = function()
      before = levels[channel]
      levels[channel] = change(before)
    end,
    revert = function() levels[channel] = before end,
  }
end

local seed, checksum = 1, 0
for _ = 1, 2000 do
  local desk = history()
  for _ = 1, 500 do
    seed = seed * 48271 % 2147483647
    local channel, amount, action = floor(seed / 16) % 60 + 1, floor(seed / 1024) % 100, seed % 10
    if action < 2 then
      desk.perform(adjust(channel, function() return amount end))
    elseif action < 4 then
      desk.perform(adjust(channel, function(level) return min(level + amount, 1000) end))
    elseif action < 5 then
      local edits = {}
      for i = 0, 3 do
        edits[i + 1] = adjust(channel + i, function(level) return floor(level * amount / 100) end)
      end
      desk.perform(group(edits))
    elseif action < 8 then
      desk.undo()
    else
      desk.redo()
    end
  end
  local sum = 0
  for channel = 1, 64 do sum = sum + levels[channel] end
  checksum = (checksum * 31 + sum) % 1000000007
end
print(string.format("%d", checksum))
