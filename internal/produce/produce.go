// Package produce appends to a stream on any server of the Redis protocol, with
// idempotency keys and delays. It keeps no state of its own, and any goroutine
// may call it. What it remembers lies beside the stream, in the same hash slot:
//
//	<stream>:seen        hash: idempotency key -> its fingerprint and IDs
//	<stream>:seen-until  sorted set: when each key is forgotten
//	<stream>:delayed     sorted set: entries by due time
package produce

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/valkey-io/valkey-go"
)

// maxFields is the most fields in an entry. Lua can unpack only so many values.
const maxFields = 3900

var (
	//go:embed append.lua
	appendSource string
	appendScript = valkey.NewLuaScript(appendSource)
	//go:embed promote.lua
	promoteSource string
	promoteScript = valkey.NewLuaScript(promoteSource)

	processToken = rand.Text()
	delayedCount atomic.Uint64
)

// Unit is entries that are appended together, once for each Key.
type Unit struct {
	Key string // the idempotency key, or "" for none
	// Fingerprint is remembered with Key, so that a caller can tell a repeat
	// from another request under the same key. It holds no space.
	Fingerprint string
	DueMs       int64      // Unix time to hold the entries back until, or 0
	Entries     [][]string // each is names and values in turn
}

// Outcome is what became of a Unit.
type Outcome struct {
	IDs         []string // none for delayed entries; the first call's for a duplicate
	Duplicate   bool
	Fingerprint string // the first call's
}

// Append adds the units in order, in one atomic step. Their keys are remembered for window.
func Append(ctx context.Context, client valkey.Client, stream string, window time.Duration, units ...Unit) ([]Outcome, error) {
	if err := CheckName(client, stream); err != nil {
		return nil, err
	}
	args := []string{strconv.FormatInt(window.Milliseconds(), 10)}
	for _, unit := range units {
		args = append(args, unit.Key, unit.Fingerprint, strconv.FormatInt(unit.DueMs, 10), strconv.Itoa(len(unit.Entries)))
		for _, entry := range unit.Entries {
			// A script that fails halfway is not undone.
			if len(entry) == 0 || len(entry)%2 != 0 || len(entry) > 2*maxFields {
				return nil, fmt.Errorf("an entry needs 1 to %d fields, each with a name and a value", maxFields)
			}
			if unit.DueMs != 0 {
				entry = []string{delayedMember(entry)}
			}
			args = append(append(args, strconv.Itoa(len(entry))), entry...)
		}
	}
	keys := []string{stream, DelayedKey(client, stream), Beside(client, stream, "seen"), Beside(client, stream, "seen-until")}
	reply, err := appendScript.Exec(ctx, client, keys, args).AsStrSlice()
	if err != nil {
		return nil, err
	}
	if len(reply) != 2*len(units) {
		return nil, fmt.Errorf("the server gave %d values for %d units", len(reply), len(units))
	}
	outcomes := make([]Outcome, len(units))
	for i := range outcomes {
		fingerprint, ids, _ := strings.Cut(reply[2*i], " ")
		outcomes[i] = Outcome{IDs: strings.Fields(ids), Duplicate: reply[2*i+1] == "duplicate", Fingerprint: fingerprint}
	}
	return outcomes, nil
}

// Promote appends some of the delayed entries that are due. It returns how long
// it is until the next, but no more than limit.
func Promote(ctx context.Context, client valkey.Client, stream string, limit time.Duration) (time.Duration, error) {
	keys := []string{stream, DelayedKey(client, stream)}
	waitMs, err := promoteScript.Exec(ctx, client, keys, []string{strconv.FormatInt(limit.Milliseconds(), 10)}).ToInt64()
	return time.Duration(waitMs) * time.Millisecond, err
}

// delayedMember packs an entry as "length:bytes" items. The first only makes the
// member unique, and sorts one process's entries that fall due together.
func delayedMember(entry []string) string {
	token := fmt.Sprintf("%s%016x", processToken, delayedCount.Add(1))
	var member []byte
	for _, item := range append([]string{token}, entry...) {
		member = strconv.AppendInt(member, int64(len(item)), 10)
		member = append(append(member, ':'), item...)
	}
	return string(member)
}

// DelayedKey names the sorted set of a stream's delayed entries.
func DelayedKey(client valkey.Client, stream string) string { return Beside(client, stream, "delayed") }

// Beside names a key that belongs with a stream and, if CheckName accepts the
// stream, shares its hash slot.
func Beside(client valkey.Client, stream, suffix string) string {
	if needsTag(client, stream) {
		return "{" + stream + "}:" + suffix
	}
	return stream + ":" + suffix
}

// CheckName refuses a stream whose name cannot be made into a hash tag.
func CheckName(client valkey.Client, stream string) error {
	if needsTag(client, stream) && (stream == "" || strings.Contains(stream, "}")) {
		return fmt.Errorf("stream %q: on a Cluster, a name cannot be empty, and may hold } only to close a hash tag", stream)
	}
	return nil
}

func needsTag(client valkey.Client, key string) bool {
	_, rest, _ := strings.Cut(key, "{")
	return client.Mode() == valkey.ClientModeCluster && strings.IndexByte(rest, '}') <= 0
}
