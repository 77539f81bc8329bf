local floor = math.floor

local function stack(layers, handler)
  for i = #layers, 1, -1 do handler = layers[i](handler) end
  return handler
end

local function authorise(allowed)
  return function(next)
    return function(request)
      if allowed(request.user) then return next(request) end
      return { status = 403, bytes = 0 }
    end
  end
end

local function limit(quota, window)
  return function(next)
    local ends, used = 0, 0
    return function(request)
      if request.time >= ends then ends, used = request.time + window, 0 end
      if used == quota then return { status = 429, bytes = 0 } end
      used = used + 1
      return next(request)
    end
  end
end

local function retry(tries)
  return function(next)
    return function(request)
      local response = next(request)
      for attempt = 1, tries - 1 do
        if response.status ~= 503 then break end
        response = next({ time = request.time + attempt, user = request.user, route = request.route, item = request.item })
      end
      return response
    end
  end
end

local function compress(above)
  return function(next)
    return function(request)
      local response = next(request)
      if response.bytes <= above then return response end
      return { status = response.status, bytes = floor(response.bytes / 3) }
    end
  end
end

local function observe(record)
  return function(next)
    return function(request)
      local response = next(request)
      record(response)
      return response
    end
  end
end

local function backend(size, flaky)
  return function(request)
    if (request.time + request.item) % flaky < 2 then return { status = 503, bytes = 0 } end
    return { status = 200, bytes = size + request.item }
  end
end

local served, bytes, refused = 0, 0, 0
local routes = {
  stack({ compress(600) }, backend(200, 1000)),
  stack({ limit(20, 100), retry(3) }, backend(50, 7)),
  stack({ authorise(function(user) return user < 300 end), retry(2), compress(1000) }, backend(900, 11)),
  stack({ observe(function(r) if r.status == 429 then refused = refused + 1 end end), limit(5, 40) }, backend(10, 50)),
}
local count = observe(function(r)
  if r.status == 200 then served, bytes = served + 1, bytes + r.bytes end
end)
local server = stack({ count, limit(950, 1000), authorise(function(user) return user % 37 ~= 0 end) },
  function(r) return routes[r.route + 1](r) end)

local seed = 1
for time = 0, 3000000 - 1 do
  seed = seed * 48271 % 2147483647
  server({ time = time, user = seed % 1000, route = floor(seed / 1024) % 4, item = floor(seed / 4096) % 800 })
end
print(string.format("%d %d %d", served, bytes, refused))
