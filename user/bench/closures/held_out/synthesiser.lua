local floor, abs = math.floor, math.abs

local function saw(pitch) return function(t) return 2 * (t * pitch - floor(t * pitch)) - 1 end end
local function shape(signal, f) return function(t) return f(signal(t)) end end
local function triangle(pitch) return shape(saw(pitch), function(x) return 2 * abs(x) - 1 end) end
local function square(pitch) return shape(saw(pitch), function(x) return x < 0 and -1 or 1 end) end
local function gain(signal, by) return shape(signal, function(x) return x * by end) end
local function times(a, b) return function(t) return a(t) * b(t) end end
local function delay(signal, by) return function(t) return t < by and 0 or signal(t - by) end end
local function vibrato(signal, wobble) return function(t) return signal(t + wobble(t)) end end

local function envelope(attack, length)
  return function(t) return t < attack and t / attack or (length - t) / (length - attack) end
end

local function mix(signals)
  return function(t)
    local sum = 0
    for i = 1, #signals do sum = sum + signals[i](t) end
    return sum
  end
end

local function melody(instrument, pitches, beat)
  local notes = {}
  for i, pitch in ipairs(pitches) do notes[i] = times(instrument(pitch), envelope(0.02, beat)) end
  return function(t)
    local index = floor(t / beat)
    return notes[index % #notes + 1](t - index * beat)
  end
end

local function low_pass(signal, weight)
  local level = 0
  return function(t)
    level = level + (signal(t) - level) * weight
    return level
  end
end

local function organ(pitch)
  return mix({ triangle(pitch), gain(triangle(pitch * 2), 0.5), gain(square(pitch * 3), 0.1) })
end
local function violin(pitch) return vibrato(saw(pitch), gain(triangle(6), 0.0004)) end
local lead = melody(violin, { 440, 493.88, 523.25, 659.26, 587.33, 523.25, 392 }, 0.25)
local chords = melody(organ, { 220, 174.61, 261.63, 196 }, 1)
local bass = low_pass(melody(square, { 55, 82.41, 65.41 }, 0.5), 0.05)
local song = shape(mix({ lead, gain(delay(lead, 0.375), 0.4), chords, bass }), function(x) return x / (1 + abs(x)) end)

local loudness, crossings, last = 0, 0, 0
for i = 0, 800000 - 1 do
  local sample = floor(song(i / 44100) * 32767)
  loudness = loudness + abs(sample)
  if last < 0 and sample >= 0 then crossings = crossings + 1 end
  last = sample
end
print(string.format("%.0f %d", loudness, crossings))
