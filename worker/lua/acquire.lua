-- Takes a partition that is free. Returns the new fence, or 0.
local lease, owner, lease_ms = KEYS[1], ARGV[1], ARGV[2]
local now = now_ms()
local held = call('HMGET', lease, 'owner', 'until', 'fence')
if held[1] and held[1] ~= owner and held[2] - now > 0 then
  return 0
end
-- The clock keeps fences rising even if the key is lost.
local fence = math.max((held[3] or 0) + 1, now)
call('HSET', lease, 'owner', owner, 'until', int(now + lease_ms), 'fence', int(fence), 'fetch', 0)
return fence
