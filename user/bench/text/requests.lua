local function split(text, separator)
  local parts, from = {}, 1
  while true do
    local at = text:find(separator, from, true)
    parts[#parts + 1] = text:sub(from, (at or 0) - 1)
    if not at then return parts end
    from = at + 1
  end
end

local paths = { "/", "/index.html", "/api/orders", "/api/users/profile", "/static/Logo.PNG" }
local methods = { "GET", "GET", "POST", "DELETE" }
local seed, sizes, keys, images, pages = 1, {}, 0, 0, 0
for _ = 1, 500000 do
  seed = seed * 48271 % 2147483647
  local line = string.format("10.0.%d.%d %s %s?page=%d %d", seed % 7, seed % 251, methods[seed % 4 + 1],
    paths[seed % 5 + 1], seed % 13, seed % 9973)

  local parts = split(line, " ")
  local mark = parts[3]:find("?", 1, true)
  local path = parts[3]:sub(1, mark - 1)
  if path:lower():sub(-4) == ".png" then images = images + 1 end
  if path:sub(1, 5) == "/api/" then pages = pages + tonumber(parts[3]:sub(mark + 6)) end
  local key = parts[2] .. " " .. path
  if not sizes[key] then keys = keys + 1 end
  sizes[key] = (sizes[key] or 0) + tonumber(parts[4])
end
print(string.format("%d %d %d %d", keys, sizes["POST /api/orders"], images, pages))
