-- Ends a session: its entries become claimable at once, and its partition free.
-- The arguments are pairs of an ID and the attempts that it has really had.
local attempts = {}
for i = 5, #ARGV, 2 do
  attempts[ARGV[i]] = ARGV[i + 1]
end
local left = call('XPENDING', stream, group, '-', '+', #ARGV + 10000, me)
for _, p in ipairs(left) do
  call('XCLAIM', stream, group, me, 0, p[1], 'IDLE', lease_ms, 'RETRYCOUNT', attempts[p[1]] or p[4], 'JUSTID')
end
if #left == 0 then
  call('XGROUP', 'DELCONSUMER', stream, group, me)
end
if fence ~= '0' then
  call('HSET', lease, 'fence', int(fence + 1), 'until', 0, 'owner', '')
end
return #left
