-- Renews the partition and the entries that this worker still owns. Returns the others' IDs.
if fence ~= '0' then
  call('HSET', lease, 'until', int(now + lease_ms))
end
local lost = {}
for i = 5, #ARGV do
  if mine(ARGV[i]) then
    call('XCLAIM', stream, group, me, 0, ARGV[i], 'JUSTID')
  else
    lost[#lost + 1] = ARGV[i]
  end
end
return lost
