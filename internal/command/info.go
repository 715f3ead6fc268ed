package command

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/process"
	"github.com/weir/weir/internal/version"
)

// report is the text of INFO. A field of Redis's that Weir does not measure is
// left out, never given a made-up value.
type report struct {
	*engine.Call
	status engine.Status
	text   []byte
}

var infoSections = []struct {
	title string
	write func(*report)
}{
	{"Server", (*report).server},
	{"Clients", (*report).clients},
	{"Memory", (*report).memory},
	{"Persistence", (*report).persistence},
	{"Stats", (*report).counters},
	{"Replication", (*report).replication},
	{"CPU", (*report).cpu},
	{"Modules", func(*report) {}},
	{"Commandstats", (*report).commands},
	{"Cluster", func(r *report) { r.int("cluster_enabled", 0) }},
	{"Weir", (*report).weir},
	{"Keyspace", (*report).keyspace},
}

func info(c *engine.Call) error {
	named := func(name string) bool {
		return slices.ContainsFunc(c.Args[1:], func(arg []byte) bool { return strings.EqualFold(string(arg), name) })
	}
	all, usual := named("all") || named("everything"), len(c.Args) == 1 || named("default")
	r := report{Call: c, status: c.ServerStatus()}
	for _, section := range infoSections {
		if all || named(section.title) || usual && section.title != "Commandstats" {
			if len(r.text) > 0 {
				r.text = append(r.text, "\r\n"...)
			}
			r.line("# %s", section.title)
			section.write(&r)
		}
	}
	c.Text(string(r.text))
	return nil
}

func (r *report) line(format string, values ...any) {
	r.text = append(fmt.Appendf(r.text, format, values...), "\r\n"...)
}

func (r *report) word(name, value string)    { r.line("%s:%s", name, value) }
func (r *report) int(name string, n int)     { r.int64(name, int64(n)) }
func (r *report) int64(name string, n int64) { r.line("%s:%d", name, n) }

func (r *report) flag(name string, set bool) {
	if set {
		r.int(name, 1)
	} else {
		r.int(name, 0)
	}
}

// size writes a number of bytes, and then the same for people.
func (r *report) size(name string, bytes int64) {
	r.int64(name, bytes)
	if bytes < 1024 {
		r.line("%s_human:%dB", name, bytes)
		return
	}
	scaled, units := float64(bytes)/1024, "KMGTPE"
	for scaled >= 1024 {
		scaled, units = scaled/1024, units[1:]
	}
	r.line("%s_human:%.2f%c", name, scaled, units[0])
}

func (r *report) server() {
	now := r.Now()
	uptime := int64(now.Sub(r.status.Started) / time.Second)
	r.word("redis_version", version.Redis)
	r.word("server_name", "weir")
	r.word("weir_version", version.Weir)
	r.word("redis_mode", "standalone")
	r.word("os", runtime.GOOS+" "+runtime.GOARCH)
	r.int("arch_bits", strconv.IntSize)
	r.word("go_version", runtime.Version())
	r.int("process_id", os.Getpid())
	r.int("goroutines", runtime.NumGoroutine())
	r.word("run_id", r.status.RunID)
	r.int("tcp_port", r.Config().Port)
	r.int64("server_time_usec", now.UnixMicro())
	r.int64("uptime_in_seconds", uptime)
	r.int64("uptime_in_days", uptime/(24*60*60))
}

func (r *report) clients() {
	tracking, _, _, _ := r.TrackingCounts()
	r.int("connected_clients", r.status.Clients)
	r.int("maxclients", r.Config().MaxClients)
	r.int("blocked_clients", r.BlockedClients())
	r.int("tracking_clients", tracking)
	r.int("pubsub_clients", r.status.Subscribers)
	r.int("total_watched_keys", r.status.WatchedKeys)
	r.int("total_blocking_keys", r.status.AwaitedKeys)
}

func (r *report) memory() {
	heap, resident := process.Memory()
	r.size("used_memory", heap)
	r.size("used_memory_rss", resident)
	r.int64("used_memory_dataset", r.Keyspace().MemoryBytes())
	count, bytes := scripts(r.Call).Cached()
	r.int("number_of_cached_scripts", count)
	r.int("used_memory_scripts", bytes)
	r.size("maxmemory", r.Config().MaxMemory)
	r.word("maxmemory_policy", "noeviction")
	r.int64("mem_clients_normal", r.status.UnsentBytes)
}

// persistence reports a checkpoint under the names of both of Redis's saves.
func (r *report) persistence() {
	outcome := "ok"
	if r.Stats().LastSaveError != nil {
		outcome = "err"
	}
	r.int("loading", 0)
	r.flag("rdb_bgsave_in_progress", r.status.Checkpointing)
	r.int64("rdb_last_save_time", r.Stats().LastSave.Unix())
	r.word("rdb_last_bgsave_status", outcome)
	r.int("aof_enabled", 1)
	r.flag("aof_rewrite_in_progress", r.status.Checkpointing)
	r.flag("aof_rewrite_scheduled", r.status.CheckpointScheduled)
	r.word("aof_last_bgrewrite_status", outcome)
	r.word("aof_last_write_status", "ok") // a failed write stops the server
}

func (r *report) counters() {
	s, denials := r.Stats(), &r.Denials().Totals
	var calls int64
	for _, command := range s.Commands {
		calls += command.Calls
	}
	_, keys, items, prefixes := r.TrackingCounts()
	r.int64("total_connections_received", s.Connections)
	r.int64("total_commands_processed", calls)
	r.int64("total_net_input_bytes", s.InputBytes)
	r.int64("total_net_output_bytes", s.OutputBytes)
	r.int64("rejected_connections", s.RejectedConnections)
	r.int64("expired_keys", s.ExpiredKeys)
	r.int("evicted_keys", 0)
	r.int("pubsub_channels", r.TopicCount(engine.Channel))
	r.int("pubsub_patterns", r.TopicCount(engine.Pattern))
	r.int("pubsubshard_channels", r.TopicCount(engine.Shard))
	r.int("tracking_total_keys", keys)
	r.int("tracking_total_items", items)
	r.int("tracking_total_prefixes", prefixes)
	r.int64("total_error_replies", s.ErrorReplies)
	r.int64("client_output_buffer_limit_disconnections", s.DroppedSubscribers)
	r.int64("acl_access_denied_auth", denials[acl.DeniedAuth])
	r.int64("acl_access_denied_cmd", denials[acl.DeniedCommand])
	r.int64("acl_access_denied_key", denials[acl.DeniedKey])
	r.int64("acl_access_denied_channel", denials[acl.DeniedChannel])
}

func (r *report) cpu() {
	if user, system, ok := process.CPUTime(); ok {
		r.line("used_cpu_sys:%.6f", system.Seconds())
		r.line("used_cpu_user:%.6f", user.Seconds())
	}
}

func (r *report) commands() {
	for i, s := range r.Stats().Commands {
		if s.Calls+s.Rejected > 0 {
			r.line("cmdstat_%s:calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d", r.Table().All()[i].Name,
				s.Calls, s.Time.Microseconds(), s.Time.Seconds()*1e6/float64(max(s.Calls, 1)), s.Rejected, s.Failed)
		}
	}
}

func (r *report) weir() {
	s := r.Stats()
	r.int64("disk_used_bytes", r.status.DiskUsedBytes)
	r.int64("disk_free_bytes", r.status.DiskFreeBytes)
	r.int64("disk_max_bytes", r.Config().MaxDisk)
	r.flag("disk_full", r.DiskFull())
	r.int64("log_syncs", s.Syncs)
	r.int64("log_sync_usec", s.SyncTime.Microseconds())
	for i, bound := range engine.SyncBuckets {
		r.line("log_sync_usec_le_%d:%d", bound.Microseconds(), s.SyncsWithin[i])
	}
	r.int64("log_bytes_written", s.LogBytes)
	r.int64("log_bytes_since_checkpoint", r.status.BytesSinceCheckpoint)
	r.int64("checkpoints", s.Checkpoints)
	r.int64("cache_bytes", r.status.CacheBytes)
	r.int64("scratch_bytes", r.status.ScratchBytes)
	r.int64("block_reads", s.BlockReads)
	r.int64("replay_rests", s.ReplayRests)
	r.int64("entries_added", s.EntriesAdded)
	r.int64("entries_delivered", s.EntriesDelivered)
	r.int64("entries_acked", s.EntriesAcked)
	r.int64("entries_redelivered", s.EntriesRedelivered)
	r.int64("entries_dead_lettered", s.EntriesDeadLettered)
	r.int64("messages_published", s.MessagesPublished)
	r.int64("capture_failures", s.CaptureFailures)
}

// keyspace gives avg_ttl as zero, which in Redis too means "not estimated".
// Clients' parsers expect the field.
func (r *report) keyspace() {
	for _, db := range r.Keyspace().DBs() {
		if db.Len() > 0 {
			r.line("db%d:keys=%d,expires=%d,avg_ttl=0", db.Index(), db.Len(), db.Expiring())
		}
	}
}
