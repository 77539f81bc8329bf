local buffer = require("string.buffer")
local STAR, TICK, BRACKET = ("*`["):byte(1, 3)
local entities = { ["&"] = "&amp;", ["<"] = "&lt;" }

local function escaped(text) return (text:gsub("[&<]", entities)) end

local function inline(text)
  local html, plain, at = "", 1, 1
  while at <= #text do
    local c = text:byte(at)
    if c == STAR or c == TICK or c == BRACKET then
      html = html .. escaped(text:sub(plain, at - 1))
      local stop = text:find(c == BRACKET and "]" or string.char(c), at + 1, true)
      local inner = text:sub(at + 1, stop - 1)
      if c == STAR then
        html = html .. "<em>" .. inline(inner) .. "</em>"
      elseif c == TICK then
        html = html .. "<code>" .. escaped(inner) .. "</code>"
      else
        local target = stop + 2
        stop = text:find(")", target, true)
        html = html .. '<a href="' .. escaped(text:sub(target, stop - 1)) .. '">' .. inline(inner) .. "</a>"
      end
      at, plain = stop + 1, stop + 1
    else
      at = at + 1
    end
  end
  return html .. escaped(text:sub(plain))
end

local function render(page)
  local html, open = buffer.new(), ""
  for line in (page .. "\n"):gmatch("([^\n]*)\n") do
    local block = line:sub(1, 2) == "- " and "ul" or (line == "" or line:sub(1, 1) == "#") and "" or "p"
    if block ~= open then
      if open ~= "" then html:put("</", open, ">\n") end
      if block ~= "" then html:put("<", block, ">") end
      open = block
    end
    if block == "ul" then
      html:put("<li>", inline(line:sub(3)), "</li>\n")
    elseif block == "p" then
      html:put(inline(line), "\n")
    elseif line ~= "" then
      local level = line:find(" ", 1, true) - 1
      html:put("<h", level, ">", inline(line:sub(level + 2)), "</h", level, ">\n")
    end
  end
  return html:get()
end

local starts = { "# ", "### ", "- ", "- ", "- ", "", "", "", "\n" }
local phrases = { "install the package", "*never*", "`a < b && c`", "then restart it", "salt & pepper",
  "[the *full* guide](/docs?page=2&lang=en)", "as shown below", "*see `main` first*", "when it is ready" }
local seed, bytes, checksum, page = 1, 0, 0, buffer.new()
for _ = 1, 1500 do
  for _ = 1, 40 do
    seed = seed * 48271 % 2147483647
    page:put(starts[seed % 9 + 1])
    for _ = 1, 4 do
      seed = seed * 48271 % 2147483647
      page:put(phrases[seed % 9 + 1], " ")
    end
    page:put("now.\n")
  end
  local html = render(page:get())
  bytes = bytes + #html
  for i = 1, #html, 61 do checksum = (checksum * 31 + html:byte(i)) % 1000000007 end
end
print(string.format("%d %d", bytes, checksum))
