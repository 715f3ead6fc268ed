-- Keeps a worker on its group's list for another lease, and returns the list.
local members, me, lease_ms = KEYS[1], ARGV[1], ARGV[2]
local now = now_ms()
call('ZREMRANGEBYSCORE', members, '-inf', int(now))
call('ZADD', members, int(now + lease_ms), me)
return call('ZRANGE', members, 0, -1)
