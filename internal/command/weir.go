package command

import (
	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/resp"
)

var weirCommands = []*engine.Command{
	{Name: "weir.capture", Arity: -2, Categories: acl.Stream, Summary: "Copies published messages into streams.", Subcommands: []*engine.Command{
		{Name: "add", Arity: 4, Flags: write | pubSub, Categories: acl.Stream, Keys: keyAt(3, writes), Channels: capturePattern, Handler: captureAdd,
			Summary: "Appends the messages of matching channels to a stream from now on."},
		{Name: "del", Arity: 4, Flags: write | pubSub, Categories: acl.Stream, Keys: keyAt(3, writes), Channels: capturePattern, Handler: captureDel,
			Summary: "Ends a capture."},
		{Name: "list", Arity: 2, Flags: readOnly | pubSub, Categories: acl.Stream, Handler: captureList,
			Summary: "Lists the database's captures."},
	}},
	{Name: "weir.group", Arity: -2, Categories: acl.Stream, Summary: "Manages a group's policy.", Subcommands: []*engine.Command{
		{Name: "get", Arity: 4, Flags: readOnly | fast, Categories: acl.Stream, Keys: keyAt(2, reads), Handler: policyGet,
			Summary: "Returns a group's policy."},
		{Name: "pause", Arity: 4, Flags: write | fast, Categories: acl.Stream, Keys: keyAt(2, writes), Handler: policyPause(true),
			Summary: "Stops a group's deliveries."},
		{Name: "reset", Arity: 4, Flags: write, Categories: acl.Stream, Keys: keyAt(2, writes), Handler: policyReset,
			Summary: "Removes a group's policy."},
		{Name: "resume", Arity: 4, Flags: write | fast, Categories: acl.Stream, Keys: keyAt(2, writes), Handler: policyPause(false),
			Summary: "Lets a paused group deliver again."},
		{Name: "set", Arity: -4, Flags: write, Categories: acl.Stream, Keys: keyAt(2, updates), Handler: policySet,
			Summary: "Has the server redeliver, back off, dead-letter and keep key order for a group."},
	}},
	{Name: "weir.redrive", Arity: -3, Flags: write | inMemory, Categories: acl.Stream, Keys: keyAt(1, updates), Handler: redrive,
		Summary: "Gives dead letters back to their group."},
	{Name: "weir.schedule", Arity: -6, Flags: write | grows | inMemory | fast | streak, Categories: acl.Stream, Keys: keyAt(1, writes), Handler: schedule,
		Summary: "Appends an entry at a later time."},
	{Name: "weir.scheduled", Arity: -2, Flags: readOnly, Categories: acl.Stream, Keys: keyAt(1, reads), Handler: scheduled,
		Summary: "Lists the entries that are yet to be appended."},
	{Name: "weir.stream", Arity: -2, Categories: acl.Stream, Summary: "Manages a stream's retention.", Subcommands: []*engine.Command{
		{Name: "get", Arity: 3, Flags: readOnly | fast, Categories: acl.Stream, Keys: keyAt(2, reads), Handler: retentionGet,
			Summary: "Returns a stream's retention."},
		{Name: "info", Arity: 3, Flags: readOnly, Categories: acl.Stream, Keys: keyAt(2, reads), Handler: streamInfo,
			Summary: "Returns a stream's size, what holds back its trimming, and its groups' counters."},
		{Name: "reset", Arity: 3, Flags: write | fast, Categories: acl.Stream, Keys: keyAt(2, writes), Handler: retentionReset,
			Summary: "Removes a stream's retention."},
		{Name: "set", Arity: -5, Flags: write | fast, Categories: acl.Stream, Keys: keyAt(2, writes), Handler: retentionSet,
			Summary: "Has the server trim a stream by age, size or length."},
	}},
	{Name: "weir.touch", Arity: -5, Flags: write | fast, Categories: acl.Stream, Keys: keyAt(1, writes), Handler: touchPending,
		Summary: "Extends the deadline of entries that a consumer still owns."},
	{Name: "weir.unschedule", Arity: 3, Flags: write | fast, Categories: acl.Stream, Keys: keyAt(1, writes), Handler: unschedule,
		Summary: "Cancels a scheduled entry."},
}

// maxDurationMs, a hundred years, keeps sums of times far from overflow.
const maxDurationMs = 100 * 365 * 24 * 3600 * 1000

// amount consumes the value of one of Weir's own options.
func (o *options) amount(option string, limit int64) int64 {
	n, ok := resp.ParseInt(o.next())
	if !ok || n < 0 || n > limit {
		o.fail(engine.Errorf("ERR %s must be an integer from 0 to %d", option, limit))
	}
	return n
}

// unknown fails on the next argument, naming the ones that could stand there.
func (o *options) unknown(expected string) {
	o.fail(engine.Errorf("ERR syntax error at '%.128s': expected %s", o.next(), expected))
}
