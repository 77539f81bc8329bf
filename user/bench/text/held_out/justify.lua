local buffer = require("string.buffer")
local out = buffer.new()

local function spread(words, spare)
  local gaps = #words - 1
  if gaps == 0 then return words[1] .. (" "):rep(spare) end
  out:put(words[1])
  for i = 1, gaps do
    out:put((" "):rep(math.floor(spare / gaps) + (i <= spare % gaps and 1 or 0)), words[i + 1])
  end
  return out:get()
end

local function justify(paragraph, width)
  local lines, words, letters = {}, {}, 0
  for word in paragraph:gmatch("[^ ]+") do
    if letters + #words + #word > width then
      lines[#lines + 1] = spread(words, width - letters)
      words, letters = {}, 0
    end
    words[#words + 1] = word
    letters = letters + #word
  end
  lines[#lines + 1] = table.concat(words, " ")
  return lines
end

local vocabulary = { "the", "harbour", "of", "a", "lighthouse", "was", "quiet", "and", "fishermen", "mended",
  "their", "nets", "in", "unexpectedly", "warm", "weather", "while", "gulls", "circled" }
local seed, bytes, checksum = 1, 0, 0
for n = 0, 8000 - 1 do
  local sentences = {}
  for s = 1, 10 do
    local words = {}
    for i = 1, 5 + seed % 12 do
      seed = seed * 48271 % 2147483647
      words[i] = vocabulary[seed % 19 + 1]
    end
    local sentence = table.concat(words, " ")
    sentences[s] = sentence:sub(1, 1):upper() .. sentence:sub(2) .. "."
  end
  for i, line in ipairs(justify(table.concat(sentences, " "), 30 + n % 50)) do out:putf("%3d | %s\n", i, line) end
  local page = out:get()
  bytes = bytes + #page
  for i = 1, #page, 61 do checksum = (checksum * 31 + page:byte(i)) % 1000000007 end
end
print(string.format("%d %d", bytes, checksum))
