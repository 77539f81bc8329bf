local out = require("string.buffer").new()
local QUOTE, COMMA = 34, 44

local function quoted(field)
  out:put('"')
  for i = 1, #field do
    if field:byte(i) == QUOTE then out:put('"') end
    out:put(field:sub(i, i))
  end
  return out:put('"'):get()
end

local function fields_of(line)
  local fields, is_quoted, last = {}, false, 0
  for i = 1, #line do
    local c = line:byte(i)
    if c == QUOTE then
      if not is_quoted and last == QUOTE then out:put('"') end
      is_quoted = not is_quoted
    elseif c == COMMA and not is_quoted then
      fields[#fields + 1] = out:get()
    else
      out:put(line:sub(i, i))
    end
    last = c
  end
  fields[#fields + 1] = out:get()
  return fields
end

local samples = { "Smith, Jane", "12.50", 'a 3" nail', "ok", "delivered to the side door", "EUR", "2024-05-17" }
local seed, same, bytes = 1, 0, 0
for _ = 1, 200000 do
  local fields, parts = {}, {}
  for column = 1, 6 do
    seed = seed * 48271 % 2147483647
    fields[column] = samples[seed % 7 + 1]
    parts[column] = quoted(fields[column])
  end
  local line = table.concat(parts, ",")
  bytes = bytes + #line
  for i, field in ipairs(fields_of(line)) do
    if field == fields[i] then same = same + 1 end
  end
end
print(string.format("%d %d", same, bytes))
