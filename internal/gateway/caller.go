package gateway

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/follow"
	"github.com/weir/weir/internal/httpaccess"
)

const maxNameBytes = 4 << 10

// caller is an authenticated request. Its methods are all that the transports
// can do to the server, and each checks the token's scope first.
type caller struct {
	gateway *Gateway
	client  valkey.Client
	release func()
	name    string  // keeps one caller's idempotency keys from another's
	token   *claims // nil if the caller gave a password, or needs none
}

// authenticate identifies a request's caller, who must be released.
func (g *Gateway) authenticate(r *http.Request, token string) (*caller, error) {
	if header := r.Header.Get("Authorization"); header != "" {
		scheme, value, _ := strings.Cut(header, " ")
		_, _, basic := r.BasicAuth()
		switch {
		case token != "":
			return nil, badRequest("give access_token or an Authorization header, not both")
		case strings.EqualFold(scheme, "Bearer") && value != "":
			token = value
		case !basic:
			return nil, unauthorized("the Authorization header must hold Basic credentials or a Bearer token")
		}
	}
	c := &caller{gateway: g}
	var err error
	if token == "" {
		credentials := httpaccess.BasicAuth(r)
		c.name = "user " + credentials.User
		c.client, c.release, err = g.pool.Acquire(credentials)
		return c, err
	}
	if c.token, err = parseToken(g.options.Settings.HTTP.TokenSecret, token); err != nil {
		return nil, err
	}
	c.name = "subject " + c.token.Subject
	c.client, c.release, err = g.pool.AcquireTrusted(g.options.TokenLogin())
	if errors.Is(err, httpaccess.ErrUnauthorized) {
		err = &problem{http.StatusServiceUnavailable, "unavailable", "the token is valid, but the server refuses the login that the gateway uses for tokens"}
	}
	return c, err
}

// session returns a context for a lasting connection. It ends with the token
// or the gateway, and its cause says which.
func (c *caller) session() (context.Context, context.CancelFunc) {
	if c.token == nil {
		return context.WithCancel(c.gateway.serving)
	}
	return context.WithDeadlineCause(c.gateway.serving, c.token.ExpiresAt.Time, errExpired)
}

func (c *caller) may(a action, name string) error {
	switch {
	case name == "":
		return badRequest("the stream or channel needs a name")
	case len(name) > maxNameBytes:
		return badRequest("a name takes at most %d bytes", maxNameBytes)
	case c.token != nil:
		return c.token.Scope.check(a, name)
	}
	return nil
}

func (c *caller) followStream(ctx context.Context, start streamStart) (source, error) {
	if err := c.may(readStream, start.key); err != nil {
		return nil, err
	}
	src, err := c.gateway.hubs.followStream(ctx, c.client, start)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx) // a shutdown or an expired token, and no fault of the server
	}
	return src, err
}

func (c *caller) followChannel(topic follow.Topic) (source, error) {
	a := readChannel
	if topic.Pattern {
		a = readPattern
	}
	if err := c.may(a, topic.Name); err != nil {
		return nil, err
	}
	return c.gateway.hubs.followChannel(c.client, topic)
}

// publish returns how many of the server's subscribers got the message.
func (c *caller) publish(ctx context.Context, name, message string) (int64, error) {
	if err := c.may(writeChannel, name); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	receivers, err := c.client.Do(ctx, c.client.B().Publish().Channel(name).Message(message).Build()).AsInt64()
	if err != nil {
		return 0, explainWrite(err)
	}
	return receivers, nil
}
