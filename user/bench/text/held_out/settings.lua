local file = require("string.buffer").new()

local function trim(text) return text:match("^%s*(.*%S)") or "" end

local function parse(text)
  local settings, count, section = {}, 0, ""
  for raw in text:gmatch("([^\n]*)\n") do
    local comment = raw:find(";", 1, true)
    local line = trim(comment and raw:sub(1, comment - 1) or raw)
    if line:sub(1, 1) == "[" then
      section = line:sub(2, -2):lower()
    else
      local equals = line:find("=", 1, true)
      if equals then
        local key = section .. "." .. trim(line:sub(1, equals - 1)):lower()
        if not settings[key] then count = count + 1 end
        settings[key] = trim(line:sub(equals + 1))
      end
    end
  end
  return settings, count
end

local function expand(settings, key)
  local rest, expanded = settings[key] or "?", ""
  while true do
    local open = rest:find("${", 1, true)
    if not open then return expanded .. rest end
    local close = rest:find("}", 1, true)
    expanded = expanded .. rest:sub(1, open - 1) .. expand(settings, rest:sub(open + 2, close - 1))
    rest = rest:sub(close + 1)
  end
end

local regions = { "north", "south-east", "west", "central" }
local seed, keys, bytes, checksum = 1, 0, 0, 0
for site = 0, 1000 - 1 do
  file:putf("; Site %d\n[Site]\nDomain = site%d.example\nRoot=/srv/${site.domain}\n", site, site)
  for n = 0, 24 do
    seed = seed * 48271 % 2147483647
    file:putf("\n[Service%d]\n  Host = %s.${site.domain}   ; the nearest\n", n, regions[seed % 4 + 1])
    file:putf("  Port=%d\n", 1024 + seed % 50000)
    file:putf("  URL  = https://${service%d.host}:${service%d.port}/v%d\n", n, n, seed % 3)
    file:putf("  Command = ${site.root}/run --peer ${service%d.url}\n", seed % 27)
  end
  local settings, count = parse(file:get())
  keys = keys + count
  for n = 0, 24 do
    local command = expand(settings, "service" .. n .. ".command")
    bytes = bytes + #command
    checksum = (checksum * 31 + command:byte(seed % #command + 1)) % 1000000007
  end
end
print(string.format("%d %d %d", keys, bytes, checksum))
