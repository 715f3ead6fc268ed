return call('XACK', stream, group, unpack(ARGV, 5))
