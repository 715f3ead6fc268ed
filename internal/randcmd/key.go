package randcmd

// These commands move the other families' keys about, so that each also meets
// the wrong type. Deadlines are absolute, and either long past or far off.
var anyKeys = &Family{
	Name: "keys",
	Commands: []string{
		"DEL|UNLINK|EXISTS|EXISTS|TOUCH <key> [<key>]",
		"TYPE|PERSIST|EXPIRETIME|PEXPIRETIME <key>",
		"RENAME|RENAMENX <key> <key>",
		"COPY <key> <key> [REPLACE]",
		"EXPIREAT <key> 9000000000|9000000005|9000000009|1 [NX|XX|GT|LT]",
		"PEXPIREAT <key> 9000000000123 [NX|XX|GT|LT]",
		"KEYS *|?",
		"DBSIZE",
	},
	Words: map[string][]string{"key": {"s|t|l|m|a|b|h|i|z|y|k|j"}},
}
