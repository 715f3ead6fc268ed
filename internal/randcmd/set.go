package randcmd

var sets = &Family{
	Name: "sets",
	Commands: []string{
		"SADD <key> <values>", "SADD <key> <values> <values>",
		"SREM <key> <values>",
		"SCARD|SMEMBERS <key>",
		"SISMEMBER <key> <value>",
		"SMISMEMBER <key> <values>",
		"SMOVE <key> <key> <value>",
		"SINTER|SUNION|SDIFF <key> [<key>] [<key>] [<key>]",
		"SINTERSTORE|SUNIONSTORE|SDIFFSTORE <key> <key> [<key>]",
		"SINTERCARD 2 <key> <key> [LIMIT <count>]",
	},
	Words: map[string][]string{"key": {"a|b|c"}},
}
