#!lua flags=allow-oom
-- Appends delayed messages that are due. Returns the milliseconds until the next,
-- or ARGV[1] if that is less.
local call = redis.call
local stream, delayed = KEYS[1], KEYS[2]
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- A member is a run of "length:bytes" items: a token, then names and values.
local function items_of(member)
  local items, at = {}, 1
  while at <= #member do
    local _, colon, length = string.find(member, '^(%d+):', at)
    if not colon then
      return {}
    end
    items[#items + 1] = string.sub(member, colon + 1, colon + length)
    at = colon + length + 1
  end
  return items
end

for _, member in ipairs(call('ZRANGE', delayed, '-inf', now, 'BYSCORE', 'LIMIT', 0, 200)) do
  local items = items_of(member)
  if #items < 3 or #items % 2 == 0 or #items > 7900 then
    -- Handed on whole, so that it neither vanishes nor blocks those behind it.
    items = {'', 'weir.malformed', member}
  end
  call('XADD', stream, '*', unpack(items, 2))
  call('ZREM', delayed, member)
end
local due = call('ZRANGE', delayed, 0, 0, 'WITHSCORES')[2]
return math.max(0, math.min(tonumber(ARGV[1]), due and due - now or math.huge))
