package config

import (
	"io/fs"
	"iter"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"
)

// Setting is one row of the table.
type Setting struct {
	Name    string
	Alias   string // an older name
	Default string
	Help    string
	Live    bool // CONFIG SET may change it
	Secret  bool // kept out of MONITOR and SLOWLOG
	Value
}

// Variable returns the name of the setting's environment variable.
func (s *Setting) Variable() string {
	return "WEIR_" + strings.ToUpper(strings.ReplaceAll(s.Name, "-", "_"))
}

// Settings yields the table's rows.
func Settings() iter.Seq[*Setting] { return slices.Values(settings) }

// Lookup returns the setting with this name, in any letter case, or nil.
func Lookup(name string) *Setting {
	for _, s := range settings {
		if strings.EqualFold(name, s.Name) || s.Alias != "" && strings.EqualFold(name, s.Alias) {
			return s
		}
	}
	return nil
}

const maxCount = math.MaxInt32

var settings = []*Setting{
	{Name: "dir", Default: "weir-data", Value: filePath(func(c *Config) *string { return &c.Dir }),
		Help: "Data directory; created if missing, and private to its owner."},
	{Name: "bind", Default: "127.0.0.1", Value: Value{getBind, setBind},
		Help: "Addresses to listen on, separated by spaces. `*` and `::*` mean all; a leading `-` skips one that the machine lacks."},
	{Name: "port", Default: "6379", Value: integer(0, 65535, func(c *Config) *int { return &c.Port }),
		Help: "TCP port; 0 turns plain TCP off."},
	{Name: "unixsocket", Value: filePath(func(c *Config) *string { return &c.UnixSocket }),
		Help: "Path of a Unix socket to listen on."},
	{Name: "unixsocketperm", Default: "700", Value: permissions(func(c *Config) *fs.FileMode { return &c.UnixSocketPerm }),
		Help: "Permissions of the Unix socket, in octal."},

	{Name: "requirepass", Live: true, Secret: true, Value: text(func(c *Config) *string { return &c.RequirePass }),
		Help: "Password of the default user."},
	{Name: "protected-mode", Default: "yes", Live: true, Value: yesNo(func(c *Config) *bool { return &c.ProtectedMode }),
		Help: "Refuse to listen beyond loopback while the default user needs no password."},
	{Name: "aclfile", Value: filePath(func(c *Config) *string { return &c.ACLFile }),
		Help: "File of users, read at start and by ACL LOAD, and written by ACL SAVE."},
	{Name: "acl-pubsub-default", Default: "resetchannels", Live: true,
		Value: choice(func(c *Config) *bool { return &c.ACLAllChannels }, option[bool]{"allchannels", true}, option[bool]{"resetchannels", false}),
		Help:  "Channels of a new user: `resetchannels` (none) or `allchannels`."},
	{Name: "acllog-max-len", Default: "128", Live: true, Value: integer(0, maxCount, func(c *Config) *int { return &c.ACLLogMaxLen }),
		Help: "Denials that ACL LOG keeps."},

	{Name: "tls-port", Default: "0", Value: integer(0, 65535, func(c *Config) *int { return &c.TLS.Port }),
		Help: "TLS port; 0 turns TLS off."},
	{Name: "tls-cert-file", Value: filePath(func(c *Config) *string { return &c.TLS.CertFile }),
		Help: "The server's certificate chain, in PEM. New connections pick up a renewed file."},
	{Name: "tls-key-file", Value: filePath(func(c *Config) *string { return &c.TLS.KeyFile }),
		Help: "The certificate's private key, in PEM."},
	{Name: "tls-ca-cert-file", Value: filePath(func(c *Config) *string { return &c.TLS.CAFile }),
		Help: "Authorities that sign client certificates, in PEM."},
	{Name: "tls-ca-cert-dir", Value: filePath(func(c *Config) *string { return &c.TLS.CADir }),
		Help: "Directory of such authorities."},
	{Name: "tls-auth-clients", Default: "yes", Value: tlsAuthClients,
		Help: "Require a client certificate: `yes`, `no` or `optional`."},
	{Name: "tls-protocols", Default: "TLSv1.2 TLSv1.3", Value: Value{getTLSProtocols, setTLSProtocols},
		Help: "Versions to accept: `TLSv1.2`, `TLSv1.3` or both."},

	{Name: "http-port", Default: "auto", Value: httpPort,
		Help: "Port of the HTTP API, dashboard and metrics. `auto` is the protocol port plus 2000; 0 turns HTTP off."},
	{Name: "http-origins", Value: words(func(c *Config) *[]string { return &c.HTTP.Origins }),
		Help: "Origins whose pages may use the HTTP API, such as `https://app.example.com`, separated by spaces."},
	{Name: "http-hosts", Value: words(func(c *Config) *[]string { return &c.HTTP.Hosts }),
		Help: "Host names, besides `localhost` and IP addresses, that HTTP answers to while there is no password."},
	{Name: "http-token-secret", Secret: true, Value: text(func(c *Config) *string { return &c.HTTP.TokenSecret }),
		Help: "Key that signs browsers' tokens, of at least 32 bytes. Once it is set, HTTP admits nobody without a token or a password."},
	{Name: "http-token-user", Value: text(func(c *Config) *string { return &c.HTTP.TokenUser }),
		Help: "User that token holders act as, within their token's scope; by default, the default user."},
	{Name: "http-token-password", Secret: true, Value: text(func(c *Config) *string { return &c.HTTP.TokenPassword }),
		Help: "That user's password; for the default user, `requirepass` unless given."},

	{Name: "node-id", Default: "0", Value: nodeID,
		Help: "This member's number in `peers`; 0 means a single node."},
	{Name: "peers", Value: peers,
		Help: "The members of the cluster, as `1=host:port,2=host:port,3=host:port`. These addresses carry the traffic between members."},
	{Name: "masterauth", Secret: true, Value: text(func(c *Config) *string { return &c.Cluster.Secret }),
		Help: "Secret that members know each other by; by default, `requirepass`."},
	{Name: "tls-replication", Default: "no", Value: yesNo(func(c *Config) *bool { return &c.Cluster.TLS }),
		Help: "Use mutual TLS between members, with the server's certificate and authorities."},
	{Name: "election-timeout", Default: "500", Value: integer(500, 60_000, func(c *Config) *int { return &c.Cluster.ElectionMs }),
		Help: "Milliseconds of silence from the leader after which, within as long again, an election starts. Set the same on every member."},
	{Name: "sentinel-name", Default: "mymaster", Value: text(func(c *Config) *string { return &c.Cluster.Name }),
		Help: "Master name that Sentinel clients ask for."},
	{Name: "replica-announce-ip", Value: text(func(c *Config) *string { return &c.Cluster.AnnounceHost }),
		Help: "Host that Sentinel clients are sent to for this member; by default, the one it listens on."},
	{Name: "replica-announce-port", Default: "0", Value: integer(0, 65535, func(c *Config) *int { return &c.Cluster.AnnouncePort }),
		Help: "Port that they are sent to; 0 means the one it listens on."},

	{Name: "appendfsync", Default: "always",
		Value: choice(func(c *Config) *Fsync { return &c.AppendFsync }, option[Fsync]{"everysec", FsyncEverySec}, option[Fsync]{"always", FsyncAlways}),
		Help:  "`always` syncs a write before its reply. With `everysec`, a power cut can lose the last second."},
	{Name: "maxmemory", Default: "0", Live: true, Value: size(0, func(c *Config) *int64 { return &c.MaxMemory }),
		Help: "Refuse writes that add to the data held in memory (`used_memory_dataset`) while it is above this; 0 means no limit. Stream entries do not count."},
	{Name: "max-disk", Default: "0", Live: true, Value: size(0, func(c *Config) *int64 { return &c.MaxDisk }),
		Help: "Refuse writes that add data while the data directory is larger than this; 0 means no limit."},
	{Name: "disk-reserve", Default: "256mb", Live: true, Value: size(0, func(c *Config) *int64 { return &c.DiskReserve }),
		Help: "Refuse writes that add data while the disk has less than this free."},
	{Name: "cache-size", Default: "16mb", Value: size(0, func(c *Config) *int64 { return &c.CacheBytes }),
		Help: "Memory for stream blocks read from disk. Scattered reads may use twice as much again, for outlines of blocks."},
	{Name: "scratch-size", Default: "2gb", Live: true, Value: size(0, func(c *Config) *int64 { return &c.ScratchBytes }),
		Help: "Disk for decoded copies of compressed blocks, which speed up scattered reads on Linux. They take at most a quarter of the spare space, and go after a minute unused."},
	{Name: "checkpoint-size", Default: "24mb", Value: size(4<<10, func(c *Config) *int64 { return &c.CheckpointBytes }),
		Help: "Log written before a checkpoint begins. More means fewer checkpoints, more memory and a slower restart."},

	{Name: "databases", Default: "16", Value: integer(1, 1<<16, func(c *Config) *int { return &c.Databases }),
		Help: "Number of databases."},
	{Name: "maxclients", Default: "10000", Live: true, Value: integer(1, maxCount, func(c *Config) *int { return &c.MaxClients }),
		Help: "Most connections at once."},
	{Name: "proto-max-bulk-len", Default: "64mb", Live: true, Value: sizeUpTo(1<<20, 2<<30, func(c *Config) *int64 { return &c.MaxRequestBytes }),
		Help: "Largest request, counting all its arguments. At most 2gb, since sizes on disk have 32 bits."},
	{Name: "client-output-buffer-limit", Default: "pubsub 32mb 8mb 60", Live: true, Value: Value{getOutputLimit, setOutputLimit},
		Help: "`pubsub HARD SOFT SECONDS`: drop a subscriber that is HARD bytes behind, or SOFT bytes for SECONDS."},
	{Name: "timeout", Default: "0", Live: true, Value: duration(time.Second, 0, func(c *Config) *time.Duration { return &c.IdleTimeout }),
		Help: "Close a connection idle for this many seconds, unless it is blocked or subscribed; 0 means never."},
	{Name: "busy-reply-threshold", Alias: "lua-time-limit", Default: "5000", Live: true,
		Value: duration(time.Millisecond, 0, func(c *Config) *time.Duration { return &c.ScriptTimeLimit }),
		Help:  "Stop a script that runs longer than this many milliseconds; 0 means never."},
	{Name: "script-memory-limit", Default: "256mb", Live: true, Value: size(1<<20, func(c *Config) *int64 { return &c.ScriptMemoryBytes }),
		Help: "Stop a script that needs more memory than this."},
	{Name: "tracking-table-max-keys", Default: "1000000", Live: true, Value: integer(0, maxCount, func(c *Config) *int { return &c.TrackingMaxKeys }),
		Help: "Keys remembered for client-side caching; beyond it, some are invalidated early. 0 means no limit."},

	{Name: "stream-node-max-entries", Default: "100", Live: true, Value: integer(0, maxCount, func(c *Config) *int { return &c.StreamNodeMaxEntries }),
		Help: "A `~` trim removes entries in runs of this many."},
	{Name: "stream-idmp-duration", Default: "100", Live: true, Value: integer(1, 86400, func(c *Config) *int { return &c.StreamIdmpDuration }),
		Help: "Seconds for which a new stream remembers an idempotency ID."},
	{Name: "stream-idmp-maxsize", Default: "100", Live: true, Value: integer(1, 10000, func(c *Config) *int { return &c.StreamIdmpMaxSize }),
		Help: "Idempotency IDs that a new stream remembers for each producer."},
	{Name: "notify-keyspace-events", Live: true, Value: Value{getEvents, setEvents},
		Help: "Keyspace notifications to publish, in Redis's letters, such as `Ex` for expiry."},

	{Name: "loglevel", Default: "notice", Value: logLevel,
		Help: "`debug`, `verbose`, `notice`, `warning` or `nothing`. Logs go to standard error."},
	{Name: "slowlog-log-slower-than", Default: "10000", Live: true,
		Value: duration(time.Microsecond, -1, func(c *Config) *time.Duration { return &c.SlowlogThreshold }),
		Help:  "Microseconds from which a command enters SLOWLOG; -1 turns it off."},
	{Name: "slowlog-max-len", Default: "128", Live: true, Value: integer(0, maxCount, func(c *Config) *int { return &c.SlowlogMaxLen }),
		Help: "Commands that SLOWLOG keeps."},

	{Name: "maxmemory-policy", Default: "noeviction", Live: true, Value: only("noeviction", errEviction),
		Help: "Always `noeviction`."},
	{Name: "appendonly", Default: "yes", Live: true, Value: only("yes", noEffect("every write is logged")),
		Help: "Always `yes`."},
	{Name: "save", Live: true, Value: only("", noEffect("checkpoints follow checkpoint-size")),
		Help: "Always empty: see `checkpoint-size`."},
}

var logLevel = choice(func(c *Config) *slog.Level { return &c.LogLevel },
	option[slog.Level]{"debug", slog.LevelDebug - 1}, option[slog.Level]{"verbose", slog.LevelDebug},
	option[slog.Level]{"notice", slog.LevelInfo}, option[slog.Level]{"warning", slog.LevelWarn},
	option[slog.Level]{"nothing", slog.LevelError + 1})
