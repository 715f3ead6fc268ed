-- Takes over, in ID order, pending entries that have been idle long enough.
-- Returns {where to go on from, or ''; entries}.
local sequence, from, count, own_idle, other_idle = ARGV[5], ARGV[6], tonumber(ARGV[7]), ARGV[8], ARGV[9]
if overtaken(sequence) then
  return redis.error_reply('ERR overtaken by a later fetch')
end

local found = {}
for _, flat in ipairs(call('XINFO', 'CONSUMERS', stream, group)) do
  local consumer = as_map(flat)
  if consumer.pending == 0 then
    if consumer.name ~= me and consumer.idle > 10 * lease_ms then
      call('XGROUP', 'DELCONSUMER', stream, group, consumer.name)
    end
  elseif consumer.name ~= WAITING or call('EXISTS', retries) == 0 then
    local idle = consumer.name == me and own_idle or other_idle
    for _, p in ipairs(call('XPENDING', stream, group, 'IDLE', idle, from, '+', count, consumer.name)) do
      found[#found + 1] = {id = p[1], order = sortable(p[1]), deliveries = p[4]}
    end
  end
end
table.sort(found, function(a, b) return a.order < b.order end)

local entries = {}
for i = 1, math.min(#found, count) do
  entries[i] = take(found[i].id, found[i].deliveries)
end
return {#entries == count and '(' .. found[count].id or '', entries}
