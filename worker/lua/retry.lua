-- Records when a failed entry is due. Returns 1 if the worker is to keep it until
-- then, or 0 if it now waits on the server or belongs to someone else.
local id, wait_ms, place = ARGV[5], ARGV[6], ARGV[7]
if not mine(id) then
  return 0
end
call('ZADD', retries, int(now + wait_ms), id)
if place == 'server' and body(id) then
  call('XCLAIM', stream, group, WAITING, 0, id, 'JUSTID')
  return 0
end
return 1
