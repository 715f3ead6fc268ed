-- Takes waiting entries whose retry is due. Returns {ms until the next or -1, entries}.
local entries = {}
for _, id in ipairs(call('ZRANGE', retries, '-inf', int(now), 'BYSCORE', 'LIMIT', 0, ARGV[5])) do
  local p = pending(id)
  if p and p[2] == WAITING then
    entries[#entries + 1] = take(id, p[4])
  end
  call('ZREM', retries, id)
end
local due = call('ZRANGE', retries, 0, 0, 'WITHSCORES')[2]
return {int(due and math.max(due - now, 0) or -1), entries}
