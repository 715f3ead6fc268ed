-- Applies retention, short of the oldest entry that any group needs. Returns how
-- many entries went.
local stream, max_len, max_age_ms = KEYS[1], tonumber(ARGV[1]), tonumber(ARGV[2])
local STEP = 10000
if call('EXISTS', stream) == 0 then
  return 0
end

local function older(a, b)
  return sortable(a) < sortable(b) and a or b
end

local needed = '18446744073709551615-0'
for _, flat in ipairs(call('XINFO', 'GROUPS', stream)) do
  local group = as_map(flat)
  needed = older(needed, group['last-delivered-id'])
  if group.pending > 0 then
    needed = older(needed, call('XPENDING', stream, group.name, '-', '+', 1)[1][1])
  end
end

local removed = 0
if max_age_ms > 0 then
  local cutoff = int(math.max(now_ms() - max_age_ms, 0)) .. '-0'
  removed = call('XTRIM', stream, 'MINID', '~', older(needed, cutoff), 'LIMIT', STEP)
end
local excess = call('XLEN', stream) - max_len
if max_len > 0 and excess > 0 then
  removed = removed + call('XTRIM', stream, 'MINID', '~', needed, 'LIMIT', math.min(excess, STEP))
end
return removed
