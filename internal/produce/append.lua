-- Appends units in order. After the window, each is: idempotency key or '', due
-- time or 0, and a count of entries; each entry is a count and that many values.
-- Returns two values a unit: its IDs, and 'new' or 'duplicate'.
local call = redis.call
local stream, delayed, seen, seen_until = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local forget_at = string.format('%.0f', now + ARGV[1])

local expired = call('ZRANGE', seen_until, '-inf', now, 'BYSCORE', 'LIMIT', 0, 1000)
if #expired > 0 then
  call('HDEL', seen, unpack(expired))
  call('ZREM', seen_until, unpack(expired))
end

local outcomes, at = {}, 2
while at <= #ARGV do
  local key, due, entries = ARGV[at], ARGV[at + 1], tonumber(ARGV[at + 2])
  local earlier = key ~= '' and call('HGET', seen, key)
  local ids = {}
  at = at + 3
  for _ = 1, entries do
    local last = at + ARGV[at]
    if not earlier and due == '0' then
      ids[#ids + 1] = call('XADD', stream, '*', unpack(ARGV, at + 1, last))
    elseif not earlier then
      call('ZADD', delayed, due, ARGV[last])
    end
    at = last + 1
  end
  ids = earlier or table.concat(ids, ' ')
  if key ~= '' and not earlier then
    call('HSET', seen, key, ids)
    call('ZADD', seen_until, forget_at, key)
  end
  outcomes[#outcomes + 1] = ids
  outcomes[#outcomes + 1] = earlier and 'duplicate' or 'new'
end

-- If no call follows to forget the last keys, they expire.
local latest = tonumber(call('ZRANGE', seen_until, -1, -1, 'WITHSCORES')[2] or '')
if latest then
  call('PEXPIREAT', seen, latest)
  call('PEXPIREAT', seen_until, latest)
end
return outcomes
