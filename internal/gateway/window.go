package gateway

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxWindowBytes = 16 << 20
	// While all windows together exceed their budget, each is cut to its floor.
	windowBudgetBytes = 128 << 20
	windowFloorBytes  = 64 << 10
	windowAge         = 10 * time.Second
)

// window holds the latest chunks of a stream or channel, and wakes its
// followers. Methods with "Locked" in their name need mu.
type window struct {
	total *atomic.Int64 // bytes in all windows

	mu        sync.RWMutex
	chunks    []*chunk
	first     int // how many chunks came before chunks[0]
	sizeBytes int
	changed   chan struct{} // closed and replaced on every change
	err       error         // ends every follower
	aging     *time.Timer
}

func (w *window) init(total *atomic.Int64) { w.total, w.changed = total, make(chan struct{}) }

func (w *window) endLocked() int { return w.first + len(w.chunks) }

func (w *window) pushLocked(c *chunk) {
	w.chunks = append(w.chunks, c)
	w.sizeBytes += c.sizeBytes()
	limit := maxWindowBytes
	if w.total.Add(int64(c.sizeBytes())) > windowBudgetBytes {
		limit = windowFloorBytes
	}
	for w.sizeBytes > limit && len(w.chunks) > 1 {
		w.dropLocked(w.first + 1)
	}
	w.ageLocked()
	w.wakeLocked()
}

// ageLocked arranges that what the window holds now is dropped in due course.
func (w *window) ageLocked() {
	if w.aging != nil || len(w.chunks) == 0 {
		return
	}
	end := w.endLocked()
	w.aging = time.AfterFunc(windowAge, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.dropLocked(end)
		w.aging = nil
		w.ageLocked()
	})
}

// dropLocked drops the chunks numbered below end.
func (w *window) dropLocked(end int) {
	for ; w.first < end; w.first++ {
		size := w.chunks[0].sizeBytes()
		w.sizeBytes -= size
		w.total.Add(-int64(size))
		w.chunks[0], w.chunks = nil, w.chunks[1:]
	}
}

func (w *window) wakeLocked() {
	close(w.changed)
	w.changed = make(chan struct{})
}

// fail empties the window for good, and ends its followers with err.
func (w *window) fail(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.aging != nil {
		w.aging.Stop()
	}
	w.err = err
	w.dropLocked(w.endLocked())
	w.wakeLocked()
}

func (w *window) failed() bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.err != nil
}
