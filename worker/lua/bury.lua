-- Moves an entry to the dead-letter stream. If XADD fails, the entry stays pending.
local id = ARGV[5]
if not mine(id) then
  return 0
end
call('XADD', KEYS[4], '*', unpack(ARGV, 6))
call('XACK', stream, group, id)
return 1
