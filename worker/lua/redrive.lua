-- Gives dead letters back to their group. Returns how many were still there.
local stream, dead, retries, group = KEYS[1], KEYS[2], KEYS[3], ARGV[1]
-- Fails, before anything is changed, if the group is gone.
call('XPENDING', stream, group, '-', '+', 1)

-- Scores far below any real time are due at once, and keep the letters in order.
local turn = call('ZRANGE', retries, 1e9, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, 1, 'WITHSCORES')[2] or 0
local given = 0
for i = 2, #ARGV, 2 do
  local letter, id = call('XRANGE', dead, ARGV[i], ARGV[i])[1], ARGV[i + 1]
  if letter then
    if call('XRANGE', stream, id, id)[1] then
      turn = turn + 1
      call('ZADD', retries, int(turn), id)
      call('XCLAIM', stream, group, WAITING, 0, id, 'FORCE', 'RETRYCOUNT', 0, 'JUSTID')
    else
      -- The last five fields are the dead letter's own.
      local fields = {unpack(letter[2], 1, #letter[2] - 10)}
      fields[#fields + 1] = 'weir.only'
      fields[#fields + 1] = group
      call('XADD', stream, '*', unpack(fields))
    end
    given = given + call('XDEL', dead, ARGV[i])
  end
end
return given
