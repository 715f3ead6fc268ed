package engine

import (
	"fmt"
	"math"

	"github.com/weir/weir/internal/acl"
)

const (
	// The device is measured again after this many bytes, or on the first write
	// after this long. Others may be filling it too.
	measureEveryBytes = 16 << 20
	measureEveryMs    = 1000
)

// disk decides whether there is room to add data.
type disk struct {
	space      space
	spentBytes int64 // logged since space was measured
	spareBytes int64 // before data would be refused
	measuredMs int64
	measuring  bool
	full       error // why data is being refused, or nil
}

type space struct {
	freeBytes int64
	err       error
}

// measureSpace does I/O, and needs no lock.
func (e *Engine) measureSpace() (s space) {
	s.freeBytes, s.err = e.store.FreeBytes()
	return s
}

func (e *Engine) noteSpace(s space) {
	e.space, e.spentBytes, e.measuredMs = s, 0, e.keys.NowMs
	e.judgeSpace()
}

// spendSpace counts logged bytes.
func (e *Engine) spendSpace(bytes int64) {
	e.spentBytes += bytes
	if e.spentBytes >= min(measureEveryBytes, e.config.CheckpointInterval()) || e.keys.NowMs >= e.measuredMs+measureEveryMs {
		e.remeasure()
	}
	e.judgeSpace()
}

func (e *Engine) remeasure() {
	if e.measuring {
		return
	}
	e.measuring = true
	e.background(func() func() {
		s := e.measureSpace()
		return func() {
			e.measuring = false
			e.noteSpace(s)
		}
	})
}

func (e *Engine) remeasureDueMs() int64 {
	if e.full == nil || e.measuring {
		return never
	}
	return e.measuredMs + measureEveryMs
}

// judgeSpace sets aside room for what the next checkpoint will write.
func (e *Engine) judgeSpace() {
	owed := e.sinceCheckpoint
	if e.checkpointing {
		owed += e.savingBytes
	}
	limit, reserve := e.config.MaxDisk, e.config.DiskReserve
	belowLimit, aboveReserve := int64(math.MaxInt64), int64(math.MaxInt64)
	if limit > 0 {
		belowLimit = limit - e.store.UsedBytes() - owed
	}
	if e.space.err == nil {
		aboveReserve = e.space.freeBytes - e.spentBytes - owed - e.store.CheckpointBytes() - reserve
	}
	e.spareBytes = min(belowLimit, aboveReserve)
	var cause error
	switch {
	case e.stats.LastSaveError != nil:
		cause = fmt.Errorf("the last checkpoint failed (%w)", e.stats.LastSaveError)
	case belowLimit <= 0:
		cause = fmt.Errorf("the data has reached max-disk (%d bytes)", limit)
	case aboveReserve < 0:
		cause = fmt.Errorf("free space is below disk-reserve (%d bytes)", reserve)
	}
	if cause != nil && e.full == nil {
		e.logger.Warn("refusing writes that add data", "cause", cause)
	} else if cause == nil && e.full != nil {
		e.logger.Info("accepting writes again")
	}
	e.full = cause
}

// Reconfigured tells the engine that settings have changed.
func (c *Call) Reconfigured() {
	c.engine.judgeSpace()
	c.engine.shrinkTracking()
}

// checkRoom refuses a command that adds data when there is no room for it.
func (e *Engine) checkRoom(c *Client, cmd *Command, args [][]byte) error {
	if cmd.Is(InMemory) && e.memoryFull() {
		return Error("OOM command not allowed when used memory > 'maxmemory'.")
	}
	return e.checkDisk(c, cmd, args)
}

func (e *Engine) checkDisk(c *Client, cmd *Command, args [][]byte) error {
	if e.full == nil || !cmd.Is(Grows) {
		return nil
	}
	var key []byte
	for key = range cmd.KeysIn(args) {
		break
	}
	if err := e.holder(c, c.DB, key); err != nil {
		return err
	}
	for _, s := range e.last.Largest {
		if err := e.holder(c, s.DB, []byte(s.Key)); err != nil {
			return err
		}
	}
	return e.diskRoom()
}

// holder returns the error for a full disk if a group holds back the trimming
// of the key, and the client may know of it.
func (e *Engine) holder(c *Client, db int, key []byte) error {
	s, _ := e.keys.DB(db).Stream(key)
	if s.Key == nil || s.HeldBy() == nil || !c.User.CanKey(key, acl.ReadKey) {
		return nil
	}
	return Errorf("%v; group '%s' holds back the trimming of '%s'", e.diskRoom(), s.HeldBy().Name, key)
}

func (e *Engine) diskRoom() error {
	if e.full == nil {
		return nil
	}
	return Errorf("DISKFULL %v: trim or delete data, and writes resume", e.full)
}

// DiskFull reports whether writes that add data are being refused.
func (c *Call) DiskFull() bool { return c.engine.full != nil }

func (e *Engine) memoryFull() bool {
	return e.config.MaxMemory > 0 && e.keys.MemoryBytes() > e.config.MaxMemory
}

// MemoryFull reports whether the data, with this command's changes so far, is over maxmemory.
func (c *Call) MemoryFull() bool {
	c.engine.settleKeys()
	return c.engine.memoryFull()
}
