package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/glob"
)

// Settings of Redis and Valkey that Weir lacks fall in two groups. Most tune
// machinery that Weir does not have: a file may hold them, and they are named
// at start-up. Some guard access or data, and starting without them would
// betray the file's author: those are refused.

// ErrUnknown marks a name that neither Weir, Redis nor Valkey has.
var ErrUnknown = errors.New("unknown setting")

// noEffect is the reason why a setting, or one value of it, means nothing here.
type noEffect string

func (reason noEffect) Error() string {
	return strings.TrimSuffix("has no effect in Weir: "+string(reason), ": ")
}

// refusal is a setting that stops the start, unless it has its harmless value.
type refusal struct{ names, harmless, advice string }

var refusals = []refusal{
	{"rename-command", "", `deny the command with an ACL rule instead, such as "user default on >password ~* &* +@all -flushall"`},
	{"tls-ciphers tls-ciphersuites", "", "Go's secure cipher suites are used; tls-protocols can require TLSv1.3"},
	{"tls-key-file-pass", "", "decrypt the key, and protect it with file permissions"},
	{"tls-auth-clients-user", "off", "clients log in with AUTH after the handshake"},
	{"unixsocketgroup", "", "put the socket in a set-group-ID directory of that group"},
	{"replicaof slaveof", "no one", "copy the data with weir migrate; Weir replicates through node-id and peers"},
	{"min-replicas-to-write min-slaves-to-write", "0", "a Weir cluster always waits for a majority"},
	{"cluster-enabled", "no", "Weir does not run Redis Cluster"},
	{"loadmodule", "", "Weir does not load modules"},
}

var withoutEffect = strings.Fields(`
	active-defrag-* active-expire-effort activedefrag activerehashing always-show-logo aof-* aof_rewrite_cpulist
	appenddirname appendfilename array-* auto-aof-rewrite-* availability-zone bgsave?cpulist bind-source-addr
	bio?cpulist client-query-buffer-limit cluster-* commandlog-* crash-log-enabled crash-memcheck-enabled daemonize
	dbfilename disable-thp dual-channel-replication-enabled dynamic-hz enable-debug-command enable-module-command
	enable-protected-configs extended-redis-compatibility hash-max-* hash-seed hide-user-data-from-log
	hll-sparse-max-bytes hz ignore-warnings import-mode io-threads io-threads-do-reads jemalloc-bg-thread
	key-memory-histograms latency-monitor-threshold latency-tracking latency-tracking-info-percentiles
	lazyfree-lazy-* lfu-decay-time lfu-log-factor list-compress-depth list-max-* locale-collate log-format
	log-timestamp-format logfile lookahead masteruser max-new-connections-per-cycle
	max-new-tls-connections-per-cycle maxmemory-clients maxmemory-eviction-tenacity maxmemory-samples
	min-replicas-max-lag min-slaves-max-lag mptcp no-appendfsync-on-rewrite oom-score-adj oom-score-adj-values
	pidfile prefetch-batch-max-size primaryauth primaryuser proc-title-template propagation-error-behavior rdb-*
	rdbchecksum rdbcompression rdma-* repl-* replica-* sanitize-dump-payload server?cpulist set-max-*
	set-proc-title shutdown-on-sigint shutdown-on-sigterm shutdown-timeout slave-*
	slot-migration-max-failover-repl-bytes slowlog-entry-max-argc slowlog-entry-max-string-len socket-mark-id
	stop-writes-on-bgsave-error stream-node-max-bytes supervised syslog-enabled syslog-facility syslog-ident
	tcp-backlog tcp-keepalive tls-auto-reload-interval tls-client-cert-file tls-client-key-file
	tls-client-key-file-pass tls-cluster tls-dh-params-file tls-prefer-server-ciphers
	tls-session-cache-size tls-session-cache-timeout tls-session-caching vset-force-single-threaded-execution
	zset-max-*`)

// notASetting explains why a name outside the table cannot be set.
func notASetting(name, value string) error {
	name = strings.ToLower(name)
	for _, r := range refusals {
		if !slices.Contains(strings.Fields(r.names), name) {
			continue
		}
		if strings.EqualFold(value, r.harmless) {
			return fmt.Errorf("%s %w", name, noEffect(""))
		}
		return fmt.Errorf("%s is not supported, and is not safe to ignore: %s", name, r.advice)
	}
	if slices.ContainsFunc(withoutEffect, func(pattern string) bool { return glob.Match(pattern, name) }) {
		return fmt.Errorf("%s %w", name, noEffect(""))
	}
	// In "requirepass=secret", the rest of the word is not for a log.
	if i := strings.IndexAny(name, "=:"); i >= 0 {
		return fmt.Errorf("%w %q: separate a name from its value with a space", ErrUnknown, name[:i+1])
	}
	return fmt.Errorf("%w %.64q", ErrUnknown, name)
}
