-- Renews the entries that this worker still owns, and returns the others' IDs.
local lost = {}
for i = 5, #ARGV do
  if mine(ARGV[i]) then
    call('XCLAIM', stream, group, me, 0, ARGV[i], 'JUSTID')
  else
    lost[#lost + 1] = ARGV[i]
  end
end
return lost
