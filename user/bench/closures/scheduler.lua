local floor = math.floor

local function queue(before)
  local heap, size = {}, 0
  return {
    add = function(job)
      size = size + 1
      local at = size
      while at > 1 and before(job, heap[floor(at / 2)]) do
        heap[at] = heap[floor(at / 2)]
        at = floor(at / 2)
      end
      heap[at] = job
    end,
    take = function()
      local first, job, at = heap[1], heap[size], 1
      heap[size] = nil
      size = size - 1
      while 2 * at <= size do
        local child = 2 * at
        if child < size and before(heap[child + 1], heap[child]) then child = child + 1 end
        if not before(heap[child], job) then break end
        heap[at] = heap[child]
        at = child
      end
      if size > 0 then heap[at] = job end
      return first
    end,
  }
end

local function lowest(key, tie)
  return function(a, b)
    local difference = key(a) - key(b)
    if difference == 0 then return tie(a, b) end
    return difference < 0
  end
end

local function oldest(a, b) return a.id < b.id end
local policies = {
  oldest,
  lowest(function(job) return job.deadline end, oldest),
  lowest(function(job) return job.deadline - job.length end,
    lowest(function(job) return job.length end, oldest)),
  lowest(function(job) return job.id - 40 * job.weight end,
    lowest(function(job) return job.deadline end, oldest)),
}

local results = {}
for i, policy in ipairs(policies) do
  local waiting = queue(policy)
  local seed, time, penalty = 19, 0, 0
  for id = 0, 200000 - 1 do
    seed = seed * 48271 % 2147483647
    waiting.add({ id = id, length = 1 + seed % 9, deadline = time + seed % 5003, weight = 1 + seed % 7 })
    if id >= 500 then
      local job = waiting.take()
      time = time + job.length
      penalty = penalty + job.weight * math.max(0, time - job.deadline)
    end
  end
  results[i] = penalty
end
print(table.concat(results, " "))
