package metrics

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/glob"
	"github.com/weir/weir/internal/monitor"
)

const (
	// maxGroups is how many groups get series of their own. They are chosen
	// by name, not by backlog, so that the set does not churn between scrapes.
	maxGroups     = 1000
	maxLabelBytes = 200
)

// scrape is the collector for one request.
type scrape struct {
	stats  admin.Stats
	report *monitor.Report // nil if there is none
	match  string          // a glob pattern for the streams whose groups get series
}

// Describe sends nothing: which series exist depends on the server.
func (scrape) Describe(chan<- *prometheus.Desc) {}

func (s scrape) Collect(metrics chan<- prometheus.Metric) {
	out := sink{metrics: metrics}
	out.server(s.stats)
	if s.stats.Weir != nil {
		out.weir(s.stats.Weir)
	}
	out.gauge("survey_ok", "1 if the latest survey of streams and groups succeeded.", oneIf(s.report != nil))
	if s.report != nil {
		out.survey(s.report)
		out.groups(s.report.Groups, s.match)
	}
}

// sink sends series that all have the same labels.
type sink struct {
	metrics chan<- prometheus.Metric
	labels  prometheus.Labels
}

func (s sink) with(labels prometheus.Labels) sink { return sink{s.metrics, labels} }

func (s sink) describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("weir_"+name, help, nil, s.labels)
}

func (s sink) gauge(name, help string, value int64) {
	s.metrics <- prometheus.MustNewConstMetric(s.describe(name, help), prometheus.GaugeValue, float64(value))
}

func (s sink) seconds(name, help string, value time.Duration) {
	s.metrics <- prometheus.MustNewConstMetric(s.describe(name+"_seconds", help), prometheus.GaugeValue, value.Seconds())
}

func (s sink) counter(name, help string, value int64) {
	s.metrics <- prometheus.MustNewConstMetric(s.describe(name+"_total", help), prometheus.CounterValue, float64(value))
}

func (s sink) server(st admin.Stats) {
	s.with(prometheus.Labels{"product": st.Product, "version": label(st.Version)}).gauge("server_info", "The server's product and version.", 1)
	s.seconds("uptime", "Time since the server started.", st.Uptime.Duration())
	s.gauge("clients", "Connected clients.", st.Clients)
	s.gauge("blocked_clients", "Clients waiting in a blocking command.", st.Blocked)
	s.gauge("channels", "Channels that have subscribers.", st.Channels)
	s.gauge("patterns", "Patterns that have subscribers.", st.Patterns)
	s.gauge("memory_bytes", "Memory that the server uses.", st.MemoryBytes)
	s.counter("commands", "Commands run.", st.Commands)
	s.counter("entries_added", "Entries added to streams.", st.Added)
	s.counter("entries_acked", "Entries acknowledged; calls of XACK on other servers.", st.Acked)
	s.counter("messages_published", "Messages published to channels.", st.Published)
	s.counter("subscribers_dropped", "Clients disconnected for reading too slowly.", st.DroppedSubscribers)
}

func (s sink) weir(w *admin.WeirStats) {
	s.counter("entries_delivered", "Entries delivered to groups.", w.Delivered)
	s.counter("entries_redelivered", "Entries delivered again.", w.Redelivered)
	s.counter("entries_dead_lettered", "Entries moved to a dead-letter stream.", w.DeadLettered)
	s.gauge("disk_used_bytes", "Size of the data directory.", w.DiskUsedBytes)
	s.gauge("disk_free_bytes", "Free space on its file system.", w.DiskFreeBytes)
	s.gauge("disk_max_bytes", "The limit on the data directory's size, or 0.", w.DiskMaxBytes)
	s.gauge("disk_full", "1 while writes are refused for lack of space.", oneIf(w.DiskFull))
	s.counter("checkpoints", "Checkpoints written.", w.Checkpoints)
	s.counter("log_written_bytes", "Bytes written to the log.", w.LogBytes)

	buckets := map[float64]uint64{}
	for _, b := range w.SyncBuckets {
		buckets[float64(b.MaxMicros)/1e6] = uint64(b.Count)
	}
	s.metrics <- prometheus.MustNewConstHistogram(s.describe("log_sync_duration_seconds", "Time taken to sync the log."),
		uint64(w.Syncs), float64(w.SyncMicros)/1e6, buckets)
	if w.Cluster != nil {
		s.cluster(w.Cluster)
	}
}

func (s sink) cluster(c *admin.Cluster) {
	s.gauge("cluster_term", "The leader's term, which rises with each election.", c.Term)
	for _, m := range c.Members {
		s := s.with(prometheus.Labels{"node": fmt.Sprint(m.Node)})
		s.gauge("member_up", "1 while the leader hears from the member.", oneIf(m.Connected))
		s.gauge("member_leader", "1 for the member that leads.", oneIf(m.Node == c.Leader))
		s.gauge("member_voter", "1 if the member counts toward a majority.", oneIf(m.Votes()))
		s.gauge("member_lag_batches", "Committed batches that the member is not known to have.", m.Lag)
	}
}

func (s sink) survey(r *monitor.Report) {
	s.seconds("survey_age", "Age of the figures about streams and groups.", time.Since(r.Time))
	s.seconds("survey_duration", "Time taken to gather them.", r.Took)
	s.gauge("streams", "Streams.", int64(r.Streams))
	s.gauge("stream_entries", "Entries held by all streams.", r.Entries)
	s.gauge("groups", "Consumer groups.", int64(len(r.Groups)))
	s.gauge("lag_entries", "Entries not yet delivered, over all groups.", r.Lag)
	s.gauge("pending_entries", "Entries not yet acknowledged, over all groups.", r.Pending)
	s.seconds("oldest_pending_age", "Age of the oldest pending entry of any group.", r.OldestPending.Duration())
	s.gauge("dead_letters", "Dead letters that wait, over all groups.", r.DeadLetters)

	findings := map[admin.Kind]int64{}
	for _, f := range r.Findings {
		findings[f.Kind]++
	}
	for kind, n := range findings {
		s.with(prometheus.Labels{"kind": string(kind)}).gauge("needs_attention", "Items of this kind that weir doctor would list.", n)
	}
}

func (s sink) groups(groups []admin.Group, match string) {
	matched := 0
	for _, g := range groups {
		if !glob.Match(match, g.Stream) {
			continue
		}
		if matched++; matched <= maxGroups {
			s.with(prometheus.Labels{"stream": label(g.Stream), "group": label(g.Name)}).group(g)
		}
	}
	s.gauge("groups_omitted", "Groups beyond the limit, which have no series of their own.", int64(max(0, matched-maxGroups)))
}

func (s sink) group(g admin.Group) {
	if g.Lag != admin.Unknown {
		s.gauge("group_lag_entries", "Entries not yet delivered to the group.", g.Lag)
	}
	s.gauge("group_pending_entries", "Entries delivered and not yet acknowledged.", g.Pending)
	s.seconds("group_oldest_pending_age", "Age of the group's oldest pending entry.", g.OldestPending.Duration())
	s.gauge("group_consumers", "Consumers in the group.", g.Consumers)
	s.gauge("group_dead_letters", "Length of the group's dead-letter stream.", g.DeadLetters)
	if w := g.Weir; w != nil {
		s.gauge("group_paused", "1 while the group is paused.", oneIf(w.Paused))
		s.counter("group_delivered", "Entries delivered to the group.", w.Delivered)
		s.counter("group_acked", "Entries that the group acknowledged.", w.Acked)
		s.counter("group_redelivered", "Entries delivered to the group again.", w.Redelivered)
		s.counter("group_dead_lettered", "Entries that the group gave up on.", w.DeadLettered)
		s.counter("group_trimmed", "Entries removed before the group had finished with them.", w.TrimmedUnread+w.TrimmedPending)
	}
}

// label returns a name as a label value, which must be UTF-8. A name that is
// binary or long ends in a hash of itself instead. So does one that looks as if
// it had, because two series with equal labels would fail the whole scrape.
func label(name string) string {
	const marker = "…#"
	if len(name) <= maxLabelBytes && utf8.ValidString(name) && !strings.Contains(name, marker) {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s%s%x", strings.ToValidUTF8(name[:min(len(name), maxLabelBytes)], "?"), marker, sum[:8])
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
