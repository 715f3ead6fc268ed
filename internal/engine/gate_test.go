package engine_test

import (
	"errors"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/vfs/memfs"
)

func start(t *testing.T, settings ...string) (*enginetest.World, *enginetest.Client, *memfs.FS) {
	w, dir := enginetest.NewWorld(t, 1), memfs.New()
	w.MustStart(dir, settings...)
	return w, w.Connect(), dir
}

// answered sends a command, runs no background task, and reports whether a reply came.
func answered(c *enginetest.Client, line string) bool {
	c.Send(strings.Fields(line)...)
	return hasReply(c)
}

func hasReply(c *enginetest.Client) bool {
	_, ok := c.Receive()
	return ok
}

func TestOnlyWhatDependsOnAWriteWaitsForItsSync(t *testing.T) {
	w, writer, _ := start(t, "notify-keyspace-events", "Et")
	writer.Expect("XADD quiet 1 f v", "1-0")
	blocked, reader, listener, events, other := w.Connect(), w.Connect(), w.Connect(), w.Connect(), w.Connect()
	listener.Expect("SUBSCRIBE c", "?")
	events.Expect("SUBSCRIBE __keyevent@0__:xadd", "?")
	blocked.Send("XREAD", "BLOCK", "0", "STREAMS", "s", "$")

	if answered(writer, "XADD s 1 f v") || hasReply(blocked) || hasReply(events) || answered(reader, "XLEN s") {
		t.Fatal("a write was seen before its sync")
	}
	if !answered(other, "PUBLISH c now") || !hasReply(listener) || !answered(other, "XLEN quiet") {
		t.Fatal("an unrelated command waited for the sync")
	}
	if answered(writer, "PUBLISH c after") || hasReply(listener) {
		t.Fatal("a message overtook its publisher's write")
	}
	w.Settle()
	for i, c := range []*enginetest.Client{writer, writer, blocked, reader, events, listener} {
		if !hasReply(c) {
			t.Errorf("reply %d did not follow the sync", i)
		}
	}
}

func TestAMessageInATransactionWaitsForItsLaterWrites(t *testing.T) {
	w, writer, _ := start(t)
	listener := w.Connect()
	listener.Expect("SUBSCRIBE c", "?")
	writer.SendRaw("MULTI\r\nPUBLISH c m\r\nXADD s 1 f v\r\nEXEC\r\n")
	if hasReply(listener) {
		t.Fatal("the message came before the sync")
	}
	if w.Settle(); !hasReply(listener) {
		t.Fatal("the message never came")
	}
}

func TestAFailedSyncStopsTheEngineAndConfirmsNothing(t *testing.T) {
	w, c, dir := start(t)
	dir.Before = func(op memfs.Op, _ string) error {
		if op == memfs.Sync {
			return syscall.EIO
		}
		return nil
	}
	c.Expect("XADD s 1 f v", "(closed)")
	<-w.Engine.Done()
	if err := w.Engine.Close(); !errors.Is(err, syscall.EIO) {
		t.Fatalf("Close returned %v", err)
	}
}

func TestAColdReadOrACheckpointHoldsUpNobodyElse(t *testing.T) {
	w, c, dir := start(t, "cache-size", "0")
	other := w.Connect()
	c.Expect("XADD cold 1 f v", "1-0")
	steps := 0
	dir.Before = func(op memfs.Op, name string) error {
		if steps++; op != memfs.Remove && !answered(other, "PUBLISH c m") {
			t.Errorf("PUBLISH waited for %s %s", op, name)
		}
		return nil
	}
	c.Expect("SAVE", "+OK")
	before := steps
	if answered(c, "XRANGE cold - +") || steps != before {
		t.Fatal("the block was read in the command's turn")
	}
	if w.Settle(); !hasReply(c) || steps == before {
		t.Fatal("the block was not read in the background")
	}
}

func TestWritersWaitWhileTheLogIsBehind(t *testing.T) {
	w, c, _ := start(t)
	entry := resptest.Encode("XADD", "s", "*", "f", strings.Repeat("x", 100_000))
	for range 100 {
		c.SendRaw(entry)
	}
	if waiting := c.InputBytes() / len(entry); waiting < 70 {
		t.Fatalf("only %d of 100 writes wait, with none committed", waiting)
	}
	w.Settle()
	w.Connect().Expect("XLEN s", ":100")
}

func TestIDsRiseWhenTheClockStepsBack(t *testing.T) {
	w, c, dir := start(t)
	c.Expect("XADD s * f v", "1800000000000-0")
	w.Advance(-time.Hour)
	c.Expect("XADD s * f v", "1800000000000-1")
	c.Expect("XTRIM s MAXLEN 0", ":2")
	w.MustStart(dir.CutPower(w.Random))
	w.Connect().Expect("XADD s * f v", "1800000000000-2")
}
