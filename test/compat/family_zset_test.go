//go:build integration

package compat

// Ranges by name are defined only where scores are equal, so those have a key of their own.
var sortedSetFamily = &family{
	name: "sorted-sets",
	commands: []string{
		"ZADD <key> <score> <value> <score> <value> <score> <value>", "ZADD <key> <score> <value> <score> <value>",
		"ZADD <key> [NX|XX] [GT|LT] [CH] [INCR] <score> <value>",
		"ZINCRBY <key> <score> <value>",
		"ZREM|ZMSCORE <key> <values>",
		"ZCARD <key>",
		"ZSCORE <key> <value>",
		"ZRANK|ZREVRANK <key> <value> [WITHSCORE]",
		"ZCOUNT|ZCOUNT|ZREMRANGEBYSCORE <key> <limit> <limit>",
		"ZRANGE <key> <index> <index> [REV] [WITHSCORES]",
		"ZREVRANGE <key> <index> <index> [WITHSCORES]",
		"ZRANGE <key> <limit> <limit> BYSCORE [REV] [LIMIT <count> <count>] [WITHSCORES]",
		"ZRANGEBYSCORE|ZREVRANGEBYSCORE <key> <limit> <limit> [WITHSCORES] [LIMIT <count> <count>]",
		"ZRANGESTORE <key> <key> <index> <index> [REV]",
		"ZREMRANGEBYRANK <key> <index> <index>",
		"ZPOPMIN|ZPOPMAX <key> [<count>]",
		"BZPOPMIN|BZPOPMAX <key> [<key>] 0",
		"ZMPOP 2 <key> <key> MIN|MAX [COUNT <count>]",
		"BZMPOP 0 1 <key> MIN|MAX [COUNT <count>]",
		"ZUNION|ZINTER 2 <key> <key> [WEIGHTS <score> <score>] [AGGREGATE SUM|MIN|MAX] [WITHSCORES]",
		"ZUNIONSTORE|ZINTERSTORE <key> 2 <key> <key> [WEIGHTS 1|2 1|0.5] [AGGREGATE SUM|MIN|MAX]",
		"ZDIFF 2 <key> <key> [WITHSCORES]",
		"ZDIFFSTORE <key> 2 <key> <key>",
		"ZINTERCARD 2 <key> <key> [LIMIT <count>]",
		"ZADD names XX|NX 0 <value>",
		"ZLEXCOUNT|ZLEXCOUNT|ZREMRANGEBYLEX names <name> <name>",
		"ZRANGEBYLEX|ZREVRANGEBYLEX names <name> <name> [LIMIT <count> <count>]",
		"ZRANGE names <name> <name> BYLEX [REV]",
	},
	words: map[string][]string{
		"key":   {"z|z|y|x"},
		"score": {"0|1|2|3|-1", "1|2|1.5|-0.25|0.1", "inf|-inf|1e20|7368181787713536"},
		"limit": {"-inf|+inf", "<score>", "(0|(1|(2|(inf"},
		"name":  {"-|+", "(a|(c|(1", "<bracket>b|<bracket>e|<bracket>"},
	},
}
