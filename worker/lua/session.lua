-- The start of every script that a session runs. Its own arguments begin at ARGV[5].
local stream, lease, retries = KEYS[1], KEYS[2], KEYS[3]
local group, me, fence, lease_ms = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local now = now_ms()

-- Only a partition's owner gets past this.
if fence ~= '0' and call('HGET', lease, 'fence') ~= fence then
  return redis.error_reply('FENCED the partition has another owner')
end

local function body(id)
  local found = call('XRANGE', stream, id, id)[1]
  return found and found[2]
end

-- Returns {id, owner, idle, deliveries}, or nil.
local function pending(id)
  return call('XPENDING', stream, group, id, id, 1)[1]
end

-- The server forgets a pending entry whose body was trimmed. A worker that has
-- it in memory has the only copy, and keeps it.
local function mine(id)
  local p = pending(id)
  if p then
    return p[2] == me
  end
  return not body(id)
end

-- Takes an entry over, without counting an attempt. An entry with no body is dropped.
local function take(id, deliveries)
  local fields = body(id)
  if fields then
    call('XCLAIM', stream, group, me, 0, id, 'JUSTID')
  else
    -- After WEIR.REDRIVE the group may have a body that the stream has not.
    local claimed = call('XCLAIM', stream, group, me, 0, id, 'RETRYCOUNT', deliveries)[1]
    fields = claimed and claimed[2]
  end
  if not fields then
    call('XACK', stream, group, id)
  end
  return {id, fields or false, deliveries}
end

-- A fetch that the worker gave up on may still arrive. If it ran after a later
-- one, it would take entries that the worker never hears of, and so skips.
local function overtaken(sequence)
  if fence == '0' then
    return false
  end
  if tonumber(sequence) <= tonumber(call('HGET', lease, 'fetch')) then
    return true
  end
  call('HSET', lease, 'fetch', sequence)
  return false
end

