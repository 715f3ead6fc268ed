package gateway

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/produce"
)

const (
	idempotencyWindow      = 24 * time.Hour
	maxIdempotencyKeyBytes = 255
)

// receipt is the outcome of an append.
type receipt struct {
	ids      []string
	replayed bool // the idempotency key had been used, and nothing was written
}

// append adds entries to a stream, all or none, and returns once the server
// has confirmed them.
func (c *caller) append(ctx context.Context, key string, entries [][]string, idempotencyKey string) (r receipt, err error) {
	if err := c.may(writeStream, key); err != nil {
		return r, err
	}
	if len(idempotencyKey) > maxIdempotencyKeyBytes {
		return r, badRequest("an idempotency key takes at most %d bytes", maxIdempotencyKeyBytes)
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	switch {
	case idempotencyKey != "":
		r, err = c.appendOnce(ctx, key, entries, idempotencyKey)
	case len(entries) == 1:
		r.ids = make([]string, 1)
		r.ids[0], err = c.client.Do(ctx, c.xadd(key, entries[0])).ToString()
	default:
		r.ids, err = c.appendTogether(ctx, key, entries)
	}
	if err != nil {
		return r, explainWrite(err)
	}
	return r, nil
}

func (c *caller) xadd(key string, fields []string) valkey.Completed {
	return c.client.B().Arbitrary("XADD").Keys(key).Args("*").Args(fields...).Build()
}

func (c *caller) appendTogether(ctx context.Context, key string, entries [][]string) ([]string, error) {
	commands := valkey.Commands{c.client.B().Multi().Build()}
	for _, fields := range entries {
		commands = append(commands, c.xadd(key, fields))
	}
	replies := c.client.DoMulti(ctx, append(commands, c.client.B().Exec().Build())...)
	ids := make([]string, len(entries))
	var err error
	for i := range ids {
		if ids[i], err = replies[i+1].ToString(); err != nil {
			return nil, err
		}
	}
	if replies[0].Error() != nil {
		return ids, nil // the user may not run MULTI, so each XADD has run by itself
	}
	results, err := replies[len(replies)-1].ToArray()
	for i := 0; i < len(results) && err == nil; i++ {
		ids[i], err = results[i].ToString()
	}
	return ids, err
}

func (c *caller) appendOnce(ctx context.Context, key string, entries [][]string, idempotencyKey string) (receipt, error) {
	if err := produce.CheckName(c.client, key); err != nil {
		return receipt{}, badRequest("%v", err)
	}
	unit := produce.Unit{Key: digest([]string{c.name, idempotencyKey}), Fingerprint: digest(entries...), Entries: entries}
	outcomes, err := produce.Append(ctx, c.client, key, idempotencyWindow, unit)
	if err != nil {
		return receipt{}, err
	}
	if outcomes[0].Fingerprint != unit.Fingerprint {
		return receipt{}, &problem{http.StatusUnprocessableEntity, "idempotency_key_reused", "the idempotency key was already used for different entries"}
	}
	return receipt{ids: outcomes[0].IDs, replayed: outcomes[0].Duplicate}, nil
}

func digest(lists ...[]string) string {
	h := sha256.New()
	for _, list := range lists {
		for _, text := range list {
			fmt.Fprintf(h, "%d:%s", len(text), text)
		}
		fmt.Fprint(h, ";")
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// appendJSON appends the member "ids", or "id" for an entry that was not in an array.
func (r receipt) appendJSON(b []byte, many bool) []byte {
	if !many {
		return appendText(append(b, `"id":`...), r.ids[0])
	}
	return append(append(append(b, `"ids":["`...), strings.Join(r.ids, `","`)...), `"]`...)
}
