package randcmd

var stringValues = &Family{
	Name: "strings",
	Commands: []string{
		"SET <key> <value>", "SET <key> <value> [NX|XX] [GET] [<expiry>|KEEPTTL]",
		"SETNX|GETSET|APPEND <key> <value>",
		"GET|GET|GETDEL|STRLEN|INCR|DECR <key>",
		"GETEX <key> [<expiry>|PERSIST]",
		"MSET|MSETNX <key> <value> [<key> <value>]",
		"MGET <key> <key>",
		"INCRBY|DECRBY <key> <index>|9223372036854775807|-9223372036854775808",
		"INCRBYFLOAT <key> 0.5|-2.25|3|1e2|inf",
		"GETRANGE|SUBSTR <key> <index> <index>",
		"SETRANGE <key> <index> <value>",
		"LCS <key> <key> [LEN|IDX] [MINMATCHLEN <count>] [WITHMATCHLEN]",
		"EXPIRETIME|PEXPIRETIME <key>",
	},
	Words: map[string][]string{
		"key":    {"k|k|j"},
		"expiry": {"EXAT 9000000000|9000000005", "PXAT 9000000000123"},
	},
}
