package admin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/valkey-io/valkey-go"
)

var (
	// ErrNeedsWeir reports an operation that Redis and Valkey do not have.
	ErrNeedsWeir = errors.New("only a Weir server has this feature")
	// ErrNotFound reports a stream or group that does not exist.
	ErrNotFound = errors.New("not found")
)

// IsGone reports whether a server's error says that the stream or group asked
// about does not exist, or that its key now holds something else.
func IsGone(err error) bool {
	return hasCode(err, "NOGROUP") || hasCode(err, "WRONGTYPE") || lacksKey(err)
}

func lacksKey(err error) bool {
	return hasCode(err, "no such key") || hasCode(err, "The XGROUP subcommand requires the key")
}

// IsDenied reports whether an error is the server's access control saying no.
func IsDenied(err error) bool { return hasCode(err, "NOPERM") }

// hasCode reports whether err is a server's error that begins with code.
func hasCode(err error, code string) bool {
	var reply *valkey.ValkeyError
	return errors.As(err, &reply) && strings.HasPrefix(strings.TrimPrefix(reply.Error(), "ERR "), code)
}

// explain rewords the errors that a mistyped name causes.
func explain(err error, key string) error {
	switch {
	case lacksKey(err):
		return fmt.Errorf("stream %q: %w", key, ErrNotFound)
	case hasCode(err, "WRONGTYPE"):
		return fmt.Errorf("key %q is not a stream: %w", key, err)
	}
	return err
}

// explainGroup is explain for a command on a group. A server says NOGROUP
// whether it lacks the group or the stream, so this asks which.
func (c *Client) explainGroup(ctx context.Context, err error, key, group string) error {
	if !hasCode(err, "NOGROUP") {
		return explain(err, key)
	}
	if _, why := c.Group(ctx, key, group); errors.Is(why, ErrNotFound) {
		return why
	}
	return fmt.Errorf("group %q of stream %q: %w", group, key, ErrNotFound)
}

func groupsHint(groups []Group) string {
	const listed = 5
	if len(groups) == 0 {
		return "; the stream has no groups"
	}
	hint := "; the stream has "
	for _, g := range groups[:min(len(groups), listed)] {
		hint += fmt.Sprintf("%.100q, ", g.Name)
	}
	if len(groups) > listed {
		return fmt.Sprintf("%sand %d more", hint, len(groups)-listed)
	}
	return strings.TrimSuffix(hint, ", ")
}
