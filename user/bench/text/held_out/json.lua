local SPACE, NEWLINE, QUOTE, BACKSLASH, COMMA, COLON = (' \n"\\,:'):byte(1, 6)
local OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT, ZERO, NINE, A, Z = ("[]{}09az"):byte(1, 8)

local function here(reader) return reader.text:byte(reader.at) end
local function at_digit(reader) return here(reader) >= ZERO and here(reader) <= NINE end

local function peek(reader)
  while here(reader) == SPACE or here(reader) == NEWLINE do reader.at = reader.at + 1 end
  return here(reader)
end

local function accept(reader, c)
  if peek(reader) ~= c then return false end
  reader.at = reader.at + 1
  return true
end

local function quoted(reader)
  assert(accept(reader, QUOTE))
  local start = reader.at
  while here(reader) ~= QUOTE do reader.at = reader.at + (here(reader) == BACKSLASH and 2 or 1) end
  reader.at = reader.at + 1
  return reader.text:sub(start, reader.at - 2)
end

local function value(reader)
  if accept(reader, OPEN_LIST) then
    local items = {}
    while not accept(reader, CLOSE_LIST) do
      items[#items + 1] = value(reader)
      accept(reader, COMMA)
    end
    return { kind = "list", value = items }
  end
  if accept(reader, OPEN_OBJECT) then
    local members = {}
    while not accept(reader, CLOSE_OBJECT) do
      local key = quoted(reader)
      assert(accept(reader, COLON))
      members[#members + 1] = { key = key, item = value(reader) }
      accept(reader, COMMA)
    end
    return { kind = "object", value = members }
  end
  if here(reader) == QUOTE then return { kind = "text", value = quoted(reader) } end
  local start = reader.at
  if at_digit(reader) then
    while at_digit(reader) do reader.at = reader.at + 1 end
    return { kind = "number", value = tonumber(reader.text:sub(start, reader.at - 1)) }
  end
  while here(reader) >= A and here(reader) <= Z do reader.at = reader.at + 1 end
  return { kind = "word", value = reader.text:sub(start, reader.at - 1) }
end

local function compact(json)
  if json.kind == "word" then return json.value end
  if json.kind == "number" then return tostring(json.value) end
  if json.kind == "text" then return '"' .. json.value .. '"' end
  local parts = {}
  if json.kind == "list" then
    for i, item in ipairs(json.value) do parts[i] = compact(item) end
    return "[" .. table.concat(parts, ",") .. "]"
  end
  for i, member in ipairs(json.value) do parts[i] = '"' .. member.key .. '":' .. compact(member.item) end
  return "{" .. table.concat(parts, ",") .. "}"
end

local titles = { "Desk lamp", 'A 12\\" ruler', "Notebook, ruled", "Ink", "Box of paper clips" }
local words = { "true", "false", "null" }
local seed, bytes, checksum = 1, 0, 0
for id = 0, 20000 - 1 do
  local lines = {}
  for line = 1, id % 5 + 1 do
    seed = seed * 48271 % 2147483647
    lines[line] = string.format('{ "title": "%s", "cents": %d, "size": [%d, %d] }',
      titles[seed % 5 + 1], seed % 9973, seed % 31, seed % 17)
  end
  local record = string.format('{\n  "id": %d,\n  "paid": %s,\n  "lines": [\n    %s\n  ]\n}',
    id, words[seed % 3 + 1], table.concat(lines, ",\n    "))
  local text = compact(value({ text = record, at = 1 }))
  bytes = bytes + #text
  checksum = (checksum * 31 + text:byte(seed % #text + 1)) % 1000000007
end
print(string.format("%d %d", bytes, checksum))
