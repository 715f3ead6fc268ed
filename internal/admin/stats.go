package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Stats are a server's own figures, summed over the primaries of a cluster.
// Counters start again when the server does; a rate is the difference of two.
type Stats struct {
	Time     time.Time `json:"time"`
	Product  string    `json:"product"` // Weir, Valkey or Redis
	Version  string    `json:"version"`
	Nodes    int       `json:"nodes"`
	Uptime   Millis    `json:"uptime_ms"`
	RunID    string    `json:"run_id"`
	Clients  int64     `json:"clients"`
	Blocked  int64     `json:"blocked_clients"`
	Channels int64     `json:"channels"`
	Patterns int64     `json:"patterns"`

	// Keys counts the keys of each database that has any.
	Keys map[int]int64 `json:"keys"`

	MemoryBytes int64 `json:"memory_bytes"`
	Commands    int64 `json:"commands"`
	// Away from Weir these three count calls: of XADD, XACK and (S)PUBLISH.
	Added     int64 `json:"entries_added"`
	Acked     int64 `json:"entries_acked"`
	Published int64 `json:"messages_published"`
	// DroppedSubscribers counts clients cut off for reading too slowly.
	DroppedSubscribers int64 `json:"dropped_subscribers"`

	// Weir is nil on other servers.
	Weir *WeirStats `json:"weir,omitempty"`
}

// WeirStats are the figures that only Weir has.
type WeirStats struct {
	Delivered    int64 `json:"entries_delivered"`
	Redelivered  int64 `json:"entries_redelivered"`
	DeadLettered int64 `json:"entries_dead_lettered"`

	DiskUsedBytes int64 `json:"disk_used_bytes"`
	DiskFreeBytes int64 `json:"disk_free_bytes"`
	DiskMaxBytes  int64 `json:"disk_max_bytes"`
	DiskFull      bool  `json:"disk_full"`

	Checkpoints int64 `json:"checkpoints"`
	LogBytes    int64 `json:"log_bytes_written"`
	Syncs       int64 `json:"log_syncs"`
	SyncMicros  int64 `json:"log_sync_usec"`
	// SyncBuckets is a cumulative histogram, by rising bound.
	SyncBuckets []SyncBucket `json:"log_sync_buckets"`

	// Cluster is nil on a single node, and for a user who may not ask.
	Cluster *Cluster `json:"cluster,omitempty"`
}

// SyncBucket counts the syncs that took no longer than MaxMicros.
type SyncBucket struct {
	MaxMicros int64 `json:"max_usec"`
	Count     int64 `json:"count"`
}

// Stats reads INFO from every primary.
func (c *Client) Stats(ctx context.Context) (Stats, error) {
	nodes, err := c.primaries(ctx)
	if err != nil {
		return Stats{}, err
	}
	s := Stats{Time: time.Now(), Nodes: len(nodes), Keys: map[int]int64{}}
	for _, node := range nodes {
		text, err := node.Do(ctx, node.B().Info().Section("all").Build()).ToString()
		if err != nil {
			return Stats{}, fmt.Errorf("INFO: %w", err)
		}
		fields := parseInfo(text)
		if s.add(fields); s.Weir == nil || fields["weir_leader"] == "" {
			continue
		}
		if s.Weir.Cluster, err = c.Cluster(ctx); err != nil && !IsDenied(err) {
			return Stats{}, err
		}
	}
	return s, nil
}

type info map[string]string

func (i info) number(name string) int64 {
	n, _ := strconv.ParseInt(i[name], 10, 64)
	return n
}

func (i info) calls(command string) int64 {
	first, _, _ := strings.Cut(i["cmdstat_"+command], ",")
	n, _ := strconv.ParseInt(strings.TrimPrefix(first, "calls="), 10, 64)
	return n
}

func (s *Stats) add(i info) {
	for _, product := range []string{"Redis", "Valkey", "Weir"} {
		if version := i[strings.ToLower(product)+"_version"]; version != "" {
			s.Product, s.Version = product, version
		}
	}
	s.Uptime, s.RunID = Millis(1000*i.number("uptime_in_seconds")), i["run_id"]
	s.Clients += i.number("connected_clients")
	s.Blocked += i.number("blocked_clients")
	s.Channels += i.number("pubsub_channels") + i.number("pubsubshard_channels")
	s.Patterns += i.number("pubsub_patterns")
	s.MemoryBytes += i.number("used_memory")
	s.Commands += i.number("total_commands_processed")
	s.DroppedSubscribers += i.number("client_output_buffer_limit_disconnections")
	for name, value := range i {
		var db int
		var keys int64
		if strings.HasPrefix(name, "db") {
			if _, err := fmt.Sscanf(name+":"+value, "db%d:keys=%d", &db, &keys); err == nil {
				s.Keys[db] += keys
			}
		}
	}
	if s.Product != "Weir" {
		s.Added += i.calls("xadd")
		s.Acked += i.calls("xack")
		s.Published += i.calls("publish") + i.calls("spublish")
		return
	}
	s.Added, s.Acked = i.number("entries_added"), i.number("entries_acked")
	s.Published = i.number("messages_published")
	s.Weir = i.weirStats()
}

func (i info) weirStats() *WeirStats {
	w := &WeirStats{
		Delivered:     i.number("entries_delivered"),
		Redelivered:   i.number("entries_redelivered"),
		DeadLettered:  i.number("entries_dead_lettered"),
		DiskUsedBytes: i.number("disk_used_bytes"),
		DiskFreeBytes: i.number("disk_free_bytes"),
		DiskMaxBytes:  i.number("disk_max_bytes"),
		DiskFull:      i.number("disk_full") == 1,
		Checkpoints:   i.number("checkpoints"),
		LogBytes:      i.number("log_bytes_written"),
		Syncs:         i.number("log_syncs"),
		SyncMicros:    i.number("log_sync_usec"),
	}
	for name := range i {
		if suffix, ok := strings.CutPrefix(name, "log_sync_usec_le_"); ok {
			if bound, err := strconv.ParseInt(suffix, 10, 64); err == nil {
				w.SyncBuckets = append(w.SyncBuckets, SyncBucket{bound, i.number(name)})
			}
		}
	}
	slices.SortFunc(w.SyncBuckets, func(a, b SyncBucket) int { return cmp.Compare(a.MaxMicros, b.MaxMicros) })
	return w
}
