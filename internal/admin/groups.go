package admin

import (
	"context"
	"fmt"
	"time"

	"github.com/valkey-io/valkey-go"
)

// Group describes a consumer group.
type Group struct {
	Stream          string `json:"stream"`
	Name            string `json:"name"`
	Consumers       int64  `json:"consumers"`
	Pending         int64  `json:"pending"`
	LastDeliveredID ID     `json:"last_delivered_id"`
	// Lag counts the entries not yet delivered. It and EntriesRead can be Unknown.
	Lag         int64 `json:"lag"`
	EntriesRead int64 `json:"entries_read"`
	// OldestPending is the age of the oldest entry that awaits acknowledgement.
	OldestPending Millis `json:"oldest_pending_ms"`
	// DeadLetters is the length of DeadLetterKey, which groups can share.
	DeadLetterKey string `json:"dead_letter_key"`
	DeadLetters   int64  `json:"dead_letters"`
	// Weir is nil on other servers.
	Weir *WeirGroup `json:"weir,omitempty"`
}

// WeirGroup is what only Weir knows about a group.
type WeirGroup struct {
	Policy Policy `json:"policy"`
	Paused bool   `json:"paused"`
	// Waiting counts entries that were redriven, or held back by OrderBy.
	Waiting        int64 `json:"waiting"`
	Delivered      int64 `json:"delivered"`
	Acked          int64 `json:"acked"`
	Redelivered    int64 `json:"redelivered"`
	DeadLettered   int64 `json:"dead_lettered"`
	TrimmedUnread  int64 `json:"trimmed_unread"`
	TrimmedPending int64 `json:"trimmed_pending"`
}

// Policy is how Weir redelivers a group's entries. Zero values are unset.
type Policy struct {
	AckWait       Millis `json:"ack_wait_ms"`
	BackoffBase   Millis `json:"backoff_base_ms"`
	BackoffMax    Millis `json:"backoff_max_ms"`
	MaxDeliveries int64  `json:"max_deliveries"`
	DeadLetter    string `json:"dead_letter"`
	OrderBy       string `json:"order_by"`
	MaxPending    int64  `json:"max_pending"`
	ConsumerTTL   Millis `json:"consumer_ttl_ms"`
}

func asGroup(stream string, r record) Group {
	return Group{
		Stream:          stream,
		Name:            asText(r["name"]),
		Consumers:       asNumber(r["consumers"]),
		Pending:         asNumber(r["pending"]),
		LastDeliveredID: asID(r["last-delivered-id"]),
		Lag:             asCount(r["lag"]),
		EntriesRead:     asCount(r["entries-read"]),
	}
}

func asWeirGroup(r record) *WeirGroup {
	return &WeirGroup{
		Waiting:        asNumber(r["waiting"]),
		Delivered:      asNumber(r["delivered"]),
		Acked:          asNumber(r["acked"]),
		Redelivered:    asNumber(r["redelivered"]),
		DeadLettered:   asNumber(r["dead-lettered"]),
		TrimmedUnread:  asNumber(r["trimmed-unread"]),
		TrimmedPending: asNumber(r["trimmed-pending"]),
	}
}

func (g *WeirGroup) readPolicy(m valkey.ValkeyMessage) {
	r := asRecord(m)
	g.Paused = asNumber(r["paused"]) == 1
	g.Policy = Policy{
		AckWait:       Millis(asNumber(r["ackwait"])),
		BackoffBase:   Millis(asNumber(r["backoff-base"])),
		BackoffMax:    Millis(asNumber(r["backoff-max"])),
		MaxDeliveries: asNumber(r["maxdeliveries"]),
		DeadLetter:    asText(r["deadletter"]),
		OrderBy:       asText(r["orderby"]),
		MaxPending:    asNumber(r["maxpending"]),
		ConsumerTTL:   Millis(asNumber(r["consumerttl"])),
	}
}

// readOldestPending takes the entry's age from its ID, or failing that from
// its last delivery.
func (g *Group) readOldestPending(m valkey.ValkeyMessage) {
	for _, item := range asList(m) {
		oldest := asPending(item)
		g.OldestPending = max(0, oldest.Idle)
		if added, ok := oldest.ID.Time(); ok {
			g.OldestPending = max(oldest.Idle, Millis(time.Since(added).Milliseconds()))
		}
	}
}

// describeGroups adds what XINFO GROUPS does not say. It takes two rounds,
// because a group's policy names its dead-letter stream.
func (c *Client) describeGroups(ctx context.Context, streams []Stream) error {
	var groups []*Group
	for _, s := range streams {
		for i := range s.Groups {
			groups = append(groups, &s.Groups[i])
		}
	}
	b := batch{client: c}
	for _, g := range groups {
		if g.Weir != nil {
			b.ask(g.Weir.readPolicy, "WEIR.GROUP GET", g.Stream, g.Name)
		}
		if g.Pending > 0 {
			b.ask(g.readOldestPending, "XPENDING", g.Stream, g.Name, "-", "+", "1")
		}
	}
	if err := b.run(ctx); err != nil {
		return err
	}
	for _, g := range groups {
		c.setDeadLetterKey(g)
		b.ask(func(m valkey.ValkeyMessage) { g.DeadLetters = asNumber(m) }, "XLEN", g.DeadLetterKey)
	}
	return b.run(ctx)
}

// Group describes one group, or returns ErrNotFound.
func (c *Client) Group(ctx context.Context, key, group string) (Group, error) {
	s, err := c.Stream(ctx, key)
	if err != nil {
		return Group{}, err
	}
	for _, g := range s.Groups {
		if g.Name == group {
			return g, nil
		}
	}
	return Group{}, fmt.Errorf("group %q of stream %q: %w%s", group, key, ErrNotFound, groupsHint(s.Groups))
}

// CreateGroup makes a group that reads the entries above after, and its stream
// if need be. A group that exists is left as it is.
func (c *Client) CreateGroup(ctx context.Context, key, group string, after ID) error {
	err := c.do(ctx, "XGROUP CREATE", key, group, after.String(), "MKSTREAM").Error()
	if hasCode(err, "BUSYGROUP") {
		return nil
	}
	return explain(err, key)
}

// SetPolicy replaces a group's policy.
func (c *Client) SetPolicy(ctx context.Context, key, group string, p Policy) error {
	_, err := c.doWeirGroup(ctx, "WEIR.GROUP SET", key, group,
		"ACKWAIT", itoa(p.AckWait), "BACKOFF", itoa(p.BackoffBase), itoa(p.BackoffMax),
		"MAXDELIVERIES", itoa(p.MaxDeliveries), "DEADLETTER", p.DeadLetter, "ORDERBY", p.OrderBy,
		"MAXPENDING", itoa(p.MaxPending), "CONSUMERTTL", itoa(p.ConsumerTTL))
	return err
}

// SetPaused stops or resumes deliveries to a group.
func (c *Client) SetPaused(ctx context.Context, key, group string, paused bool) error {
	name := "WEIR.GROUP RESUME"
	if paused {
		name = "WEIR.GROUP PAUSE"
	}
	_, err := c.doWeirGroup(ctx, name, key, group)
	return err
}

// Rewind moves a group, back or forward, so that its next entry is the first
// at or after from. With MaxID it skips everything now in the stream.
func (c *Client) Rewind(ctx context.Context, key, group string, from ID) error {
	extent, err := c.Extent(ctx, key)
	if err != nil {
		return err
	}
	// A position beyond the last ID would hide entries not yet written.
	after := from.Prev()
	if after.Compare(extent.LastID) > 0 {
		after = extent.LastID
	}
	return c.explainGroup(ctx, c.do(ctx, "XGROUP SETID", key, group, after.String()).Error(), key, group)
}

// Consumer describes a member of a group.
type Consumer struct {
	Name    string `json:"name"`
	Pending int64  `json:"pending"`
	// Idle is the time since the consumer last asked the server for anything.
	Idle Millis `json:"idle_ms"`
}

// Consumers lists a group's members, by name.
func (c *Client) Consumers(ctx context.Context, key, group string) ([]Consumer, error) {
	reply, err := c.do(ctx, "XINFO CONSUMERS", key, group).ToMessage()
	return asConsumers(reply), c.explainGroup(ctx, err, key, group)
}

func asConsumers(m valkey.ValkeyMessage) []Consumer {
	var consumers []Consumer
	for _, item := range asList(m) {
		r := asRecord(item)
		consumers = append(consumers, Consumer{asText(r["name"]), asNumber(r["pending"]), Millis(asNumber(r["idle"]))})
	}
	return consumers
}
