-- Counts an attempt that is about to start, and returns 0. Otherwise returns the
-- milliseconds left of the entry's backoff, or -1 if it is not this worker's.
local id, attempt, origin = ARGV[5], ARGV[6], ARGV[7]
-- A claim may have crossed this worker's own acknowledgement.
if not mine(id) or (origin == 'claimed' and not pending(id)) then
  return -1
end
local due = call('ZSCORE', retries, id)
if due then
  if due - now > 0 then
    return due - now
  end
  call('ZREM', retries, id)
end
call('XCLAIM', stream, group, me, 0, id, 'RETRYCOUNT', attempt, 'JUSTID')
return 0
