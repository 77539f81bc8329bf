local END = 1000000

local function term(documents)
  local at, count = 1, #documents
  return function(from)
    while at <= count and documents[at] < from do at = at + 1 end
    return documents[at] or END
  end
end

local function any_of(a, b)
  return function(from) return math.min(a(from), b(from)) end
end

local function both(a, b)
  return function(from)
    local document = a(from)
    while document < END do
      local other = b(document)
      if other == document then break end
      document = a(other)
    end
    return document
  end
end

local function without(a, b)
  return function(from)
    local document = a(from)
    while document < END and b(document) == document do document = a(document + 1) end
    return document
  end
end

local function each(cursor, visit)
  local document = cursor(0)
  while document < END do
    visit(document)
    document = cursor(document + 1)
  end
end

local seed, index = 11, {}
for word = 0, 22 do
  local documents = {}
  for document = 0, 19999 do
    seed = seed * 48271 % 2147483647
    if seed % (2 + word % 9) == 0 then documents[#documents + 1] = document end
  end
  index[word + 1] = documents
end

local hits, checksum = 0, 0
for n = 0, 400 - 1 do
  local function word(k) return term(index[(n * k + k) % 23 + 1]) end
  local query = n % 3 == 0 and both(any_of(word(1), word(2)), word(3))
    or n % 3 == 1 and without(any_of(word(1), any_of(word(2), word(5))), word(7))
    or any_of(both(word(1), word(4)), without(word(2), word(3)))
  each(query, function(document)
    hits = hits + 1
    checksum = (checksum + document) % 1000003
  end)
end
print(hits .. " " .. checksum)
