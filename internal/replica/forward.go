package replica

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/server"
)

const (
	// A client waits through an election and this much more. Once there has been
	// no leader for that long, clients are refused at once.
	leaderlessMargin = 1500 * time.Millisecond

	// A connection forwarded to a leader that has stepped down gets this long
	// for its last replies.
	lastRepliesTimeout = 250 * time.Millisecond
)

// way is a route for as long as it holds.
type way struct {
	Route
	server *server.Server // if the engine is this node's
	since  time.Time      // when the node last had a leader
	ctx    context.Context
	end    context.CancelFunc
}

func (r *Runner) newWay(route Route) *way {
	w := &way{Route: route, since: time.Now()}
	w.ctx, w.end = context.WithCancel(r.ctx)
	return w
}

func (w *way) leads() bool { return w.server != nil || w.LeaderAddr != "" }

// servesHere reports whether the way ends at an engine that takes clients. An
// engine stops some time before the route changes, and may do so by itself.
func (w *way) servesHere() bool {
	if w.server == nil {
		return false
	}
	select {
	case <-w.Engine.Done():
		return false
	default:
		return true
	}
}

func (r *Runner) currentWay() *way {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.way
}

// Route implements Host.
func (r *Runner) Route(route Route) {
	w := r.newWay(route)
	if route.Engine != nil {
		if s, err := server.New(route.Engine, r.logger); err == nil {
			w.server = s
		} else {
			r.node.failure = err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.way
	if r.way = w; !old.leads() {
		w.since = old.since
	}
	if old.end(); old.server != nil {
		r.tasks.Go(func() { _ = old.server.Close() })
	}
}

// RequirePass returns the default user's password, as far as this member knows.
func (r *Runner) RequirePass() string {
	e := r.currentWay().Engine
	if e == nil {
		return r.password
	}
	return e.RequirePass()
}

// adoptHere serves the client at addr if this node's engine takes it, and
// otherwise returns the way as it is.
func (r *Runner) adoptHere(conn net.Conn, addr string) *way {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.way.server != nil && r.way.server.Offer(conn, addr) {
		return nil
	}
	return r.way
}

// Adopt serves a client, here or by way of the leader. It must not be called
// during or after Close.
func (r *Runner) Adopt(client net.Conn) {
	addr, _ := server.Addresses(client)
	if r.adoptHere(client, addr) == nil {
		return
	}
	// The leader's limit is not enough: a client that it has dropped for not
	// reading can stay connected here.
	if r.guests.Add(1) > r.maxGuests {
		r.guests.Add(-1)
		r.tasks.Go(func() { server.Refuse(client, engine.ErrTooManyClients) })
		return
	}
	r.tasks.Go(func() {
		defer r.guests.Add(-1)
		// Only a client that this node's listener admits may take a place at the leader.
		stop := context.AfterFunc(r.ctx, func() { _ = client.Close() })
		if err := server.Handshake(client); !stop() || err != nil {
			_ = client.Close()
		} else if err := r.findLeader(client, addr); err != nil {
			r.refuse(client, err)
		}
	})
}

// findLeader serves a client once there is a leader, or says why there is none.
func (r *Runner) findLeader(client net.Conn, addr string) error {
	for giveUp := time.Now().Add(r.patience); ; {
		w := r.adoptHere(client, addr)
		if w == nil {
			return nil
		}
		reason := w.Reason
		if w.server != nil {
			reason = "the leader is stepping down"
		} else if w.LeaderAddr != "" {
			err := r.forward(w, client, addr)
			if err == nil {
				return nil
			}
			reason = "the leader cannot be reached: " + err.Error()
		}
		if time.Now().After(giveUp) || !w.leads() && time.Since(w.since) > r.patience || r.ctx.Err() != nil {
			return errors.New("CLUSTERDOWN " + reason)
		}
		select {
		case <-w.ctx.Done():
		case <-time.After(redialDelay):
		}
	}
}

// forward joins a client to the leader, until either closes or the lead moves.
// It returns an error only if nothing was passed on.
func (r *Runner) forward(w *way, client net.Conn, addr string) error {
	leader, err := r.security.dial(w.ctx, w.LeaderAddr, forClient)
	if err != nil {
		return err
	}
	addr = addr[:min(len(addr), 255)]
	err = handshake(leader, func() error {
		if _, err := leader.Write(append([]byte{byte(len(addr))}, addr...)); err != nil {
			return err
		}
		_, err := io.ReadFull(leader, make([]byte, 1))
		return err
	})
	if err != nil {
		return err
	}
	if err := w.ctx.Err(); err != nil {
		return errors.Join(err, leader.Close())
	}
	// Requests stop at once, so that those passed on can still be answered.
	defer context.AfterFunc(w.ctx, func() {
		last := time.Now().Add(lastRepliesTimeout)
		_, _, _ = client.SetReadDeadline(time.Now()), client.SetWriteDeadline(last), leader.SetDeadline(last)
	})()
	var requests sync.WaitGroup
	requests.Go(func() {
		_, err := io.Copy(leader, client)
		if half, ok := leader.(interface{ CloseWrite() error }); !ok || err != nil && w.ctx.Err() == nil || half.CloseWrite() != nil {
			_ = leader.Close()
		}
	})
	_, _ = io.Copy(client, leader)
	_, _ = client.Close(), leader.Close()
	requests.Wait()
	return nil
}

// serveForwarded takes a client from another member, unless this node has
// stopped leading, in which case that member looks again.
func (r *Runner) serveForwarded(conn net.Conn) error {
	var addr [256]byte
	err := handshake(conn, func() error {
		if _, err := io.ReadFull(conn, addr[:1]); err != nil {
			return err
		}
		if _, err := io.ReadFull(conn, addr[1:][:addr[0]]); err != nil {
			return err
		}
		if !r.currentWay().servesHere() {
			return errors.New("this node is not the leader")
		}
		_, err := conn.Write([]byte{1})
		return err
	})
	if err == nil && r.adoptHere(conn, string(addr[1:][:addr[0]])) != nil {
		return conn.Close() // like every connection that was open when the engine stopped
	}
	return err
}
