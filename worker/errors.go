package worker

import (
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/valkey-io/valkey-go"
)

var (
	// ErrOutcomeUnknown means that a message was sent and no reply came, so it
	// may or may not be in the stream. See [IdempotencyKey].
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrLeaseLost is the [context.Cause] of a handler's context when the
	// message may be with another worker by now.
	ErrLeaseLost = errors.New("lease lost")
	// ErrGap means that entries were trimmed, or the stream was deleted, before
	// [Topic.Follow] could read them.
	ErrGap = errors.New("entries may have been missed")
	// ErrClosed means that the client has been closed.
	ErrClosed = errors.New("client is closed")

	errLayout = errors.New("wrong number of partitions")
)

// Permanent marks a handler's error as one that no retry will cure. The
// message goes to the dead-letter stream at once. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// RetryAfter marks a handler's error with the wait before the next attempt, in
// place of Config.Backoff. The attempt still counts. RetryAfter(nil, d) is nil.
func RetryAfter(err error, wait time.Duration) error {
	if err == nil {
		return nil
	}
	return retryError{err, wait}
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

type retryError struct {
	error
	wait time.Duration
}

func (e retryError) Unwrap() error { return e.error }

// replied reports whether err is a server's reply that starts with one of the codes.
func replied(err error, codes ...string) bool {
	reply, ok := errors.AsType[*valkey.ValkeyError](err)
	return ok && slices.ContainsFunc(codes, func(code string) bool { return strings.HasPrefix(reply.Error(), code) })
}

// turnedAway reports whether a command surely did not run, for a reason that passes.
func turnedAway(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return true
	}
	return errors.Is(err, valkey.ErrNoSlot) || replied(err, "LOADING", "TRYAGAIN", "CLUSTERDOWN", "MASTERDOWN", "READONLY", "BUSY ")
}

// fatal returns an error if only a person can cure err, and nil if it may pass.
func (c *Client) fatal(err error) error {
	switch {
	case c.closed.Err() != nil:
		return ErrClosed
	case errors.Is(err, errLayout),
		replied(err, "WRONGTYPE", "WRONGPASS", "NOAUTH", "NOPERM", "ACL failure", "The user executing the script", "unknown command"):
		return err
	}
	return nil
}
