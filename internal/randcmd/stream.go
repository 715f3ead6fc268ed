package randcmd

// Streams covers entries, groups, claims and trims. No ID depends on the clock.
var Streams = &Family{
	Name: "streams",
	Commands: []string{
		"XADD <key> <new> <fields>", "XADD <key> <new> <fields>", "XADD <key> <new> <fields>",
		"XADD <key> <new> <fields>", "XADD <key> <new> <fields>", "XADD <key> <new> <fields>",
		"XADD <key> <new> <fields>", "XADD <key> <new> <fields>", "XADD <key> <new> <fields>",
		"XADD <key> [NOMKSTREAM] [<policy>] <trim> <new> <fields>",
		"XLEN <key>",
		"XRANGE|XREVRANGE <key> <bound> <bound> [COUNT <count>]",
		"XREAD [COUNT <count>] STREAMS <key> <id>|+|$",
		"XREAD COUNT 2 STREAMS s t <id> <id>",
		"XGROUP CREATE <key> <group> 0|$|<id> [MKSTREAM] [ENTRIESREAD <count>]",
		"XREADGROUP GROUP <group> <consumer> [COUNT <count>] STREAMS <key> >",
		"XREADGROUP GROUP <group> <consumer> COUNT <count> STREAMS <key> >",
		"XREADGROUP GROUP <group> <consumer> [COUNT <count>] [NOACK] STREAMS <key> >|0|<id>",
		"XREADGROUP GROUP <group> <consumer> COUNT 2 STREAMS s t >|0 >|0",
		"XREADGROUP GROUP <group> <consumer> [COUNT <count>] CLAIM 0|500000 [NOACK] STREAMS <key> >|>|0",
		"XACK <key> <group> <ids>", "XACK <key> <group> <ids> <ids>",
		"XNACK <key> <group> SILENT|FAIL|FAIL|FATAL <numids> [<nackoption>]",
		"XPENDING <key> <group>",
		"XPENDING <key> <group> [IDLE 500000] <bound> <bound> <count> [<consumer>]",
		"XCLAIM <key> <group> <consumer> 0|0|500000 <ids> [<claimoption>] [<claimoption>]",
		"XAUTOCLAIM <key> <group> <consumer> 0|500000 <bound> [COUNT <count>] [JUSTID]",
		"XINFO STREAM <key> [<full>]", "XINFO GROUPS <key>", "XINFO CONSUMERS <key> <group>",
		"<deletion>", "<deletion>", "<upkeep>",
	},
	Words: map[string][]string{
		"deletion": {
			"XDEL <key> <ids>",
			"XDELEX <key> [<policy>] <numids>",
			"XACKDEL <key> <group> [<policy>] <numids>",
			"XTRIM <key> <trim> [<policy>]",
		},
		"upkeep": {
			"XGROUP SETID <key> <group> 0|$|<id>|<id> [ENTRIESREAD <count>]",
			"XGROUP CREATECONSUMER|DELCONSUMER|DELCONSUMER <key> <group> <consumer>",
			"XGROUP CREATECONSUMER|DELCONSUMER|DELCONSUMER <key> <group> <consumer>",
			"XSETID <key> <next>|<id> [ENTRIESADDED <recent>] [MAXDELETEDID <id>]",
			"<rare>",
		},
		"rare":        {"XGROUP DESTROY <key> <group>", "DEL <key>", "RENAME <key> <key>"},
		"key":         {"s|s|s|t"},
		"group":       {"g|g|h"},
		"consumer":    {"ann|bob|cy"},
		"new":         {"<next>", "<next>", "<next>", "<next>-*", "<recent>-*", "<recent>-1"},
		"id":          {"<recent>", "<recent>", "<recent>", "<recent>-0", "<recent>-1"},
		"ids":         {"<id>", "<id> <id>", "<id> <id> <id>"},
		"numids":      {"IDS 1 <id>", "IDS 3 <id> <id> <id>"},
		"bound":       {"-|+", "<id>", "(<recent>"},
		"fields":      {"f <value>", "f <value>", "f <value> g <value>", "<value> <value>"},
		"policy":      {"KEEPREF|DELREF|ACKED"},
		"threshold":   {"0|3|7|12|20|30"},
		"trim":        {"MAXLEN [=] <threshold>", "MINID <id>", "MAXLEN ~ <threshold> [LIMIT 0|2|5|9]", "MINID ~ <id> [LIMIT 0|2|5|9]"},
		"claimoption": {"FORCE", "JUSTID", "RETRYCOUNT <count>", "TIME 1<next>", "LASTID <id>"},
		"nackoption":  {"FORCE", "RETRYCOUNT <count>"},
		"full":        {"FULL [COUNT <count>]"},
	},
}

// The stream starts ahead of the clock, so that both servers choose the same IDs.
var idempotence = &Family{
	Name:  "idempotence",
	Setup: []string{"XADD d 99999999999999 f v", "XCFGSET d IDMP-DURATION 5000 IDMP-MAXSIZE 4"},
	Commands: []string{
		"XADD d [MAXLEN 9] IDMP p|q a|b|c|d|e|f * f <value>", "XADD d IDMP p|q a|b|c|d|e|f * f v",
		"XADD d IDMPAUTO p|q * f|g 1|2 [f|g 1|2]", "XADD d IDMPAUTO p|q * f|g 1|2 [f|g 1|2]",
		"XADD d * f v", "XINFO STREAM d", "XRANGE d - + COUNT 3",
		"XCFGSET d IDMP-MAXSIZE 4|4|4|4|4|3 [IDMP-DURATION 5000]",
	},
}
