-- The start of every script.
local call = redis.call

-- The consumer that owns entries while they wait in a group's retry set.
local WAITING = 'weir.waiting'

-- tostring would round a number of this size.
local function int(n)
  return string.format('%.0f', n)
end

local function now_ms()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function as_map(flat)
  local map = {}
  for i = 1, #flat, 2 do
    map[flat[i]] = flat[i + 1]
  end
  return map
end

-- An ID's parts do not fit Lua's numbers, so IDs are compared as padded text.
local function sortable(id)
  local ms, seq = string.match(id, '(%d+)-(%d+)')
  return string.rep('0', 20 - #ms) .. ms .. string.rep('0', 20 - #seq) .. seq
end

