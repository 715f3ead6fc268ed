-- Counts a group's entries: {unread, pending, delayed}.
local stream, delayed, name = KEYS[1], KEYS[2], ARGV[1]

-- Weir's lag is exact, and includes what WEIR.REDRIVE gave back. After
-- deletions, other servers may not know it, or have it wrong.
local function lag(group, length)
  if redis.WEIR_VERSION then
    return group.lag
  end
  local seen = #call('XRANGE', stream, '(' .. group['last-delivered-id'], '+', 'COUNT', 100)
  return seen < 100 and seen or math.max(seen, math.min(group.lag or length, length))
end

local unread, pending = call('XLEN', stream), 0
if call('EXISTS', stream) == 1 then
  for _, flat in ipairs(call('XINFO', 'GROUPS', stream)) do
    local group = as_map(flat)
    if group.name == name then
      unread, pending = lag(group, unread), group.pending
    end
  end
end
return {unread, pending, call('ZCARD', delayed)}
