package engine

import "time"

// SyncBuckets are the upper bounds of the histogram of sync times.
var SyncBuckets = [...]time.Duration{
	100 * time.Microsecond, 250 * time.Microsecond, 500 * time.Microsecond,
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond, 10 * time.Millisecond,
	25 * time.Millisecond, 100 * time.Millisecond, time.Second,
}

// Stats are the server's counters.
type Stats struct {
	Commands []CommandStats // in the order of Table.All

	Connections, RejectedConnections int64
	InputBytes, OutputBytes          int64
	ErrorReplies                     int64
	ExpiredKeys                      int64

	MessagesPublished, DroppedSubscribers, CaptureFailures int64

	EntriesAdded, EntriesDelivered, EntriesAcked int64
	EntriesRedelivered, EntriesDeadLettered      int64

	LogBytes, Syncs int64
	SyncTime        time.Duration
	SyncsWithin     [len(SyncBuckets)]int64 // cumulative
	BlockReads      int64
	ReplayRests     int64
	Checkpoints     int64

	// These two outlast Reset.
	LastSave      time.Time
	LastSaveError error
}

// Reset zeroes the counters.
func (s *Stats) Reset() {
	clear(s.Commands)
	*s = Stats{Commands: s.Commands, LastSave: s.LastSave, LastSaveError: s.LastSaveError}
}

func (s *Stats) noteSync(took time.Duration) {
	s.Syncs++
	s.SyncTime += took
	for i, bound := range SyncBuckets {
		if took <= bound {
			s.SyncsWithin[i]++
		}
	}
}

// Status describes the server as it is now.
type Status struct {
	Started                      time.Time
	RunID                        string
	Clients, Subscribers         int
	WatchedKeys, AwaitedKeys     int
	DiskUsedBytes, DiskFreeBytes int64
	CacheBytes, UnsentBytes      int64
	ScratchBytes                 int64
	BytesSinceCheckpoint         int64
	Checkpointing                bool // one is running
	CheckpointScheduled          bool // one will start without any more writes being needed
}

// ServerStatus describes the server as it is now.
func (c *Call) ServerStatus() Status {
	e := c.engine
	if e.keys.NowMs >= e.measuredMs+measureEveryMs {
		e.remeasure()
	}
	subscribers := 0
	for _, client := range e.clients {
		subscribers += min(client.subscriptions, 1)
	}
	return Status{
		RunID: e.runID, Clients: len(e.clients), Subscribers: subscribers, WatchedKeys: len(e.watchers), AwaitedKeys: len(e.waiters),
		Started: e.started, DiskUsedBytes: e.store.UsedBytes(), DiskFreeBytes: e.space.freeBytes, ScratchBytes: e.scratch.Bytes(),
		CacheBytes: e.cache.Bytes() + e.outlines.Bytes(), UnsentBytes: e.unsentBytes.Load(), BytesSinceCheckpoint: e.sinceCheckpoint,
		Checkpointing: e.checkpointing, CheckpointScheduled: e.requested || e.untidy && e.sinceCheckpoint == 0,
	}
}
