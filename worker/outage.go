package worker

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/weir/weir/internal/backoff"
)

// outage paces and logs the tries of one loop while a server is away.
type outage struct {
	log      *slog.Logger
	failures int
}

// wait pauses after a failure. It reports whether ctx is still live.
func (o *outage) wait(ctx context.Context, doing string, err error) bool {
	if ctx.Err() != nil {
		return false
	}
	if o.failures%30 == 0 {
		o.log.Warn(fmt.Sprintf("cannot %s; retrying", doing), "error", err)
	}
	o.failures++
	return backoff.Sleep(ctx, backoff.Reconnect(o.failures))
}

func (o *outage) end() { o.failures = 0 }
