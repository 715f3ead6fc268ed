-- Appends units in order. After the window, each is: idempotency key or '',
-- fingerprint, due time or 0, and a count of entries; each entry is a count and
-- that many values. Returns two values a unit: its fingerprint and IDs, with
-- spaces between, and 'new' or 'duplicate'.
local call = redis.call
local stream, delayed, seen, seen_until = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local forget_at = string.format('%.0f', now + ARGV[1])

-- A script that fails is not undone, so all that could refuse a key's record must
-- do so before its entry is appended. The empty key is no unit's.
call('HSET', seen, '', '')
call('HDEL', seen, '')
call('ZADD', seen_until, 'XX', 0, '')
call('ZADD', delayed, 'XX', 0, '')

local expired = call('ZRANGE', seen_until, '-inf', now, 'BYSCORE', 'LIMIT', 0, 1000)
if #expired > 0 then
  call('HDEL', seen, unpack(expired))
  call('ZREM', seen_until, unpack(expired))
end

local outcomes, at = {}, 2
while at <= #ARGV do
  local key, due, entries = ARGV[at], ARGV[at + 2], tonumber(ARGV[at + 3])
  local earlier = key ~= '' and call('HGET', seen, key)
  local record = {ARGV[at + 1]}
  at = at + 4
  for _ = 1, entries do
    local last = at + ARGV[at]
    if not earlier and due == '0' then
      record[#record + 1] = call('XADD', stream, '*', unpack(ARGV, at + 1, last))
    elseif not earlier then
      call('XLEN', stream) -- fails now if a later XADD would
      call('ZADD', delayed, due, ARGV[last])
    end
    at = last + 1
  end
  record = earlier or table.concat(record, ' ')
  if key ~= '' and not earlier then
    call('HSET', seen, key, record)
    call('ZADD', seen_until, forget_at, key)
  end
  outcomes[#outcomes + 1] = record
  outcomes[#outcomes + 1] = earlier and 'duplicate' or 'new'
end

-- If no call follows to forget the last keys, they expire.
local latest = tonumber(call('ZRANGE', seen_until, -1, -1, 'WITHSCORES')[2] or '')
if latest then
  call('PEXPIREAT', seen, latest)
  call('PEXPIREAT', seen_until, latest)
end
return outcomes
