package gateway

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	maxWait      = time.Minute
	defaultCount = 100
	maxCount     = 1000
)

func servePoll(w http.ResponseWriter, r *request) error {
	wait, count, err := parsePoll(r.query)
	if err != nil {
		return err
	}
	ctx, cancel := r.caller.session()
	defer cancel()
	defer context.AfterFunc(r.Context(), cancel)()
	src, err := r.caller.followStream(ctx, streamStart{key: r.PathValue("key"), cursor: r.query.Get("after"), noWait: wait == 0})
	if err != nil {
		return err
	}
	defer src.close()
	var d delivery
	// With no cursor, the position is the answer: waiting would risk losing it.
	if r.query.Has("after") {
		if err := awaitDelivery(ctx, src, &d, count, wait); err != nil {
			return err
		}
	}
	writeJSON(w, http.StatusOK, func(b []byte) []byte {
		b = append(b, '{')
		if d.gap != "" {
			b = append(d.appendGap(append(b, `"gap":`...)), ',')
		}
		b = d.appendList(append(b, `"entries":`...))
		return append(appendText(append(b, `,"cursor":`...), src.cursor()), '}')
	})
	return nil
}

func parsePoll(query url.Values) (wait time.Duration, count int, err error) {
	count = defaultCount
	if text := query.Get("wait"); text != "" {
		if wait, err = time.ParseDuration(text); err != nil || wait < 0 || wait > maxWait {
			return 0, 0, badRequest("wait must be a duration with a unit, from 0s to %.0fs", maxWait.Seconds())
		}
	}
	if text := query.Get("count"); text != "" {
		if count, err = strconv.Atoi(text); err != nil || count < 1 || count > maxCount {
			return 0, 0, badRequest("count must be from 1 to %d", maxCount)
		}
	}
	return wait, count, nil
}

// awaitDelivery leaves d empty if wait passes or ctx ends first.
func awaitDelivery(ctx context.Context, src source, d *delivery, count int, wait time.Duration) error {
	timeout := time.NewTimer(wait)
	defer timeout.Stop()
	for ctx.Err() == nil {
		changed, err := src.poll(ctx, d, count)
		if err != nil || !d.empty() {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-timeout.C:
			return nil
		}
	}
	return nil
}
