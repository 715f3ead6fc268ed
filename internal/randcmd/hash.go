package randcmd

var hashes = &Family{
	Name: "hashes",
	Commands: []string{
		"HSET|HSET|HMSET <key> <field> <value> [<field> <value>]", "HSET|HSETNX <key> <field> <value>",
		"HGET|HEXISTS|HSTRLEN <key> <field>",
		"HMGET|HDEL <key> <field> [<field>] [<field>]",
		"HLEN|HKEYS|HVALS|HGETALL <key>",
		"HINCRBY <key> <field> <index>|9223372036854775807",
		"HINCRBYFLOAT <key> <field> 0.5|-2.25|3|1e2|inf",
		"HGETDEL <key> FIELDS 2 <field> <field>",
	},
	Words: map[string][]string{"key": {"h|h|i"}, "field": {"f|g|h|1|<empty>"}},
}
