-- Counts a group's entries: {unread, pending, delayed}.
local stream, delayed, name = KEYS[1], KEYS[2], ARGV[1]
local unread, pending = call('XLEN', stream), 0
if call('EXISTS', stream) == 1 then
  for _, flat in ipairs(call('XINFO', 'GROUPS', stream)) do
    local group = as_map(flat)
    if group.name == name then
      -- After deletions a server may not know the lag, or have it wrong.
      local seen = #call('XRANGE', stream, '(' .. group['last-delivered-id'], '+', 'COUNT', 100)
      unread = seen < 100 and seen or math.max(seen, math.min(group.lag or unread, unread))
      pending = group.pending
    end
  end
end
return {unread, pending, call('ZCARD', delayed)}
