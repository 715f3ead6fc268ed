-- Reads a partition's new entries. Returns {id, entries}, where id is the one to
-- wait behind, or '' if there may be more to read already.
local sequence, count = ARGV[5], tonumber(ARGV[6])
if overtaken(sequence) then
  return redis.error_reply('ERR overtaken by a later fetch')
end
local reply = call('XREADGROUP', 'GROUP', group, me, 'COUNT', count, 'STREAMS', stream, '>')
local entries = reply and reply[1] and reply[1][2] or {}
if #entries == count then
  return {'', entries}
end
local last = entries[#entries] or call('XREVRANGE', stream, '+', '-', 'COUNT', 1)[1]
return {last and last[1] or '0-0', entries}
