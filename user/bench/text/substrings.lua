local seed, letters, alphabet = 1, {}, { "a", "c", "g", "t", "a", "t" }
for i = 1, 300000 do
  seed = seed * 48271 % 2147483647
  letters[i] = alphabet[seed % 6 + 1]
end
local strand = table.concat(letters)

local distinct, commonest = 0, 0
for _ = 1, 3 do
  for _, width in ipairs({ 1, 2, 3, 4, 6, 8, 12 }) do
    local counts, most = {}, 0
    for at = 1, #strand - width + 1 do
      local key = strand:sub(at, at + width - 1)
      counts[key] = (counts[key] or 0) + 1
    end
    for _, n in pairs(counts) do
      distinct, most = distinct + 1, math.max(most, n)
    end
    commonest = commonest + most
  end
end
print(string.format("%d %d", distinct, commonest))
