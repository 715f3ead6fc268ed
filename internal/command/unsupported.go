package command

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/engine"
)

// unsupportedCommands are the commands of Redis and Valkey that Weir lacks,
// and why. A name that ends in a dot stands for a module's commands.
var unsupportedCommands = []struct{ reason, names string }{
	{"Weir has no bitmaps", "bitcount bitfield bitfield_ro bitop bitpos getbit setbit"},
	{"Weir has no geospatial indexes", "geoadd geodist geohash geopos georadius georadius_ro georadiusbymember " +
		"georadiusbymember_ro geosearch geosearchstore"},
	{"Weir has no HyperLogLog", "pfadd pfcount pfdebug pfmerge pfselftest"},
	{"hash fields cannot expire in Weir; whole keys can", "hexpire hexpireat hexpiretime hgetex hpersist hpexpire " +
		"hpexpireat hpexpiretime hpttl hsetex httl"},
	{"Weir has no array type", "arcount ardel ardelrange arget argetrange argrep arinfo arinsert arlastitems arlen " +
		"armget armset arnext arop arring arscan arseek arset"},
	{"Weir has no vector sets", "vadd vcard vdim vemb vgetattr vinfo vismember vlinks vrandmember vrange vrem vsetattr vsim"},
	{"Weir has no Redis Functions; use EVAL", "fcall fcall_ro function"},
	{"Weir has no modules", "module bf. cf. cms. ft. json. tdigest. topk. ts."},
	{"Weir does not use the RDB format; copy data with `weir migrate`", "dump migrate restore restore-asking"},
	{"Weir does not take part in Redis replication", "failover psync replconf replicaof slaveof sync"},
	{"Weir has no such diagnostics; see INFO and SLOWLOG", "commandlog debug hotkeys latency lolwut memory|doctor " +
		"memory|malloc-stats memory|purge memory|stats"},
	{"Weir never writes its config file; edit it, and use ACL SAVE for users", "config|rewrite"},
	{"Weir cannot pause clients; WEIR.GROUP PAUSE pauses a group", "client|pause client|unpause"},
}

var clusterCommands = strings.Fields("asking cluster readonly readwrite trimslots")

// explainUnsupported returns the error for a command that Redis has and Weir
// lacks, or nil for a name that neither knows.
func explainUnsupported(name string) error {
	parent, _, _ := strings.Cut(name, "|")
	if slices.Contains(clusterCommands, parent) {
		// Clients match this text to tell a single server from a cluster.
		return engine.Error("ERR This instance has cluster support disabled")
	}
	for _, group := range unsupportedCommands {
		for known := range strings.FieldsSeq(group.names) {
			if known == name || known == parent || strings.HasSuffix(known, ".") && strings.HasPrefix(name, known) {
				return engine.Errorf("ERR unsupported command '%s': %s", name, group.reason)
			}
		}
	}
	return nil
}
