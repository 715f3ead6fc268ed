package gateway

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/follow"
)

const (
	maxFollowers = 100_000
	// Followers that are behind take turns, so that a crowd of them cannot
	// fill the memory or the connection with replies.
	maxOwnReads = 16
)

var errCrowded = &problem{http.StatusServiceUnavailable, "unavailable", "the gateway has too many followers"}

// source is one follower's view of a stream or channel.
type source interface {
	// poll fills d with up to limit items. If there are none, it returns a
	// channel that is closed when it is worth polling again.
	poll(ctx context.Context, d *delivery, limit int) (<-chan struct{}, error)
	// cursor returns where a follower would resume, or "" on a channel.
	cursor() string
	close()
}

// hubs holds a hub for each login that follows anything.
type hubs struct {
	ctx    context.Context // ends the pumps
	timing timing
	pumps  sync.WaitGroup

	windowBytes atomic.Int64
	followers   atomic.Int64
	ownReads    chan struct{}

	mu      sync.Mutex
	byLogin map[valkey.Client]*hub
}

// hub is what the followers with one login share.
type hub struct {
	*hubs
	client valkey.Client
	reader *follow.Reader
	holds  int // followers and tails; guarded by hubs.mu

	streamMu sync.Mutex
	tails    map[string]*tail
	bySlot   map[uint16][]*pump

	channelMu  sync.Mutex // held across SUBSCRIBE and UNSUBSCRIBE, to keep them in order
	channels   map[follow.Topic]*channel
	subscriber *follow.Subscriber
}

func newHubs(ctx context.Context, t timing) *hubs {
	return &hubs{ctx: ctx, timing: t, ownReads: make(chan struct{}, maxOwnReads), byLogin: map[valkey.Client]*hub{}}
}

// enter counts a follower in. It leaves with hub.leave.
func (hs *hubs) enter(client valkey.Client) (*hub, error) {
	if hs.followers.Add(1) > maxFollowers {
		hs.followers.Add(-1)
		return nil, errCrowded
	}
	return hs.hold(client), nil
}

func (h *hub) leave() {
	h.followers.Add(-1)
	h.release()
}

func (hs *hubs) hold(client valkey.Client) *hub {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	h := hs.byLogin[client]
	if h == nil {
		h = &hub{
			hubs: hs, client: client, reader: follow.NewReader(client),
			tails: map[string]*tail{}, bySlot: map[uint16][]*pump{}, channels: map[follow.Topic]*channel{},
		}
		hs.byLogin[client] = h
	}
	h.holds++
	return h
}

func (h *hub) release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.holds--; h.holds == 0 {
		delete(h.byLogin, h.client)
	}
}

// after returns a channel that is closed in d, for poll to return.
func after(d time.Duration) <-chan struct{} {
	ch := make(chan struct{})
	time.AfterFunc(d, func() { close(ch) })
	return ch
}

// relay passes everything that src yields to send, until either fails or ctx
// ends. It calls beat, if there is one, at every interval.
func relay(ctx context.Context, src source, send func(*delivery) error, interval time.Duration, beat func() error) error {
	var beats <-chan time.Time
	if beat != nil {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		beats = ticker.C
	}
	var d delivery
	for ctx.Err() == nil {
		changed, err := src.poll(ctx, &d, maxCount)
		switch {
		case err != nil:
		case !d.empty():
			err = send(&d)
			d.reset()
		default:
			select {
			case <-changed:
			case <-ctx.Done():
			case <-beats:
				err = beat()
			}
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
