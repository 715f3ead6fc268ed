package randcmd

var lists = &Family{
	Name: "lists",
	Commands: []string{
		"LPUSH|RPUSH <key> <values>", "LPUSH|RPUSH <key> <values> <values>", "LPUSH|RPUSH|LPUSHX|RPUSHX <key> <values>",
		"LPOP|RPOP <key> [<count>]",
		"LLEN <key>",
		"LINDEX <key> <index>",
		"LRANGE <key> <index> <index>",
		"LSET <key> <index> <value>",
		"LINSERT <key> BEFORE|AFTER <value> <value>",
		"LREM <key> <count> <value>",
		"LTRIM <key> 0|1|<index> -1|-2|<index>",
		"LPOS <key> <value> [RANK <count>] [COUNT <count>] [MAXLEN <count>]",
		"LMOVE <key> <key> <end> <end>",
		"RPOPLPUSH <key> <key>",
		"LMPOP 2 <key> <key> <end> [COUNT <count>]",
		"BLPOP|BRPOP <key> [<key>] 0",
		"BLMOVE <key> <key> <end> <end> 0",
		"BRPOPLPUSH <key> <key> 0",
		"BLMPOP 0 2 <key> <key> <end> [COUNT <count>]",
		"SORT|SORT_RO <key> [LIMIT <index> <count>] [ASC|DESC] [ALPHA]",
		"SORT <key> [DESC] ALPHA STORE <key>",
	},
	Words: map[string][]string{"key": {"l|l|m|n"}, "end": {"LEFT|RIGHT"}},
}
