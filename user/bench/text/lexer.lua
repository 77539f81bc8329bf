local function is_letter(c) return c >= 97 and c <= 122 or c == 95 end
local function is_numeral(c) return c >= 48 and c <= 57 end

local function tokens_of(source)
  local tokens, at = {}, 1
  while at <= #source do
    local start, c = at, source:byte(at)
    at = at + 1
    if is_letter(c) then
      while at <= #source and is_letter(source:byte(at)) do at = at + 1 end
      local word = source:sub(start, at - 1)
      local is_keyword = word == "let" or word == "if" or word == "while" or word == "return"
      tokens[#tokens + 1] = { is_keyword and 0 or 1, word }
    elseif is_numeral(c) then
      while at <= #source and is_numeral(source:byte(at)) do at = at + 1 end
      tokens[#tokens + 1] = { 2, tonumber(source:sub(start, at - 1)) }
    elseif c ~= 32 then
      tokens[#tokens + 1] = { 3, c }
    end
  end
  return tokens
end

local pieces = { "let", "if", "while", "return", "count", "total_price", "i", "row", "next_free_slot", "=",
  "+", "(", ")", ";", "10", "4096", "7" }
local seed, lines = 1, {}
for line = 1, 2000 do
  local text = ""
  for _ = 1, 20 do
    seed = seed * 48271 % 2147483647
    text = text .. pieces[seed % 17 + 1] .. " "
  end
  lines[line] = text
end

local uses, sum = {}, 0
for _ = 1, 100 do
  for _, line in ipairs(lines) do
    for _, token in ipairs(tokens_of(line)) do
      local kind, value = token[1], token[2]
      if kind == 0 then sum = sum + #value
      elseif kind == 1 then uses[value] = (uses[value] or 0) + 1
      else sum = sum + value end
    end
  end
end
print(string.format("%d %d %d", sum, uses.row, uses.next_free_slot))
