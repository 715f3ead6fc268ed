package gateway

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strconv"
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

// appendOnceScript appends unless the record KEYS[2] exists. A record is the
// request's fingerprint and its IDs. The first SET finds out, before anything
// is appended, whether the record can be written at all.
var appendOnceScript = valkey.NewLuaScript(`
local record = redis.call('GET', KEYS[2])
if record and record ~= '' then
  return 'replayed ' .. record
end
redis.call('SET', KEYS[2], '', 'PX', 1000)
local words, i = {ARGV[2]}, 3
while i <= #ARGV do
  local last = i + tonumber(ARGV[i])
  words[#words + 1] = redis.call('XADD', KEYS[1], '*', unpack(ARGV, i + 1, last))
  i = last + 1
end
record = table.concat(words, ' ')
redis.call('SET', KEYS[2], record, 'PX', ARGV[1])
return 'new ' .. record
`)

func (c *caller) appendOnce(ctx context.Context, key string, entries [][]string, idempotencyKey string) (receipt, error) {
	args := []string{strconv.FormatInt(idempotencyWindow.Milliseconds(), 10), ""}
	for _, fields := range entries {
		args = append(append(args, strconv.Itoa(len(fields))), fields...)
	}
	fingerprint := digest(args[2:]...)
	args[1] = fingerprint
	record := produce.Beside(c.client, key, "idempotency:"+digest(c.name, idempotencyKey))
	reply, err := appendOnceScript.Exec(ctx, c.client, []string{key, record}, args).ToString()
	if err != nil {
		return receipt{}, err
	}
	words := strings.Fields(reply)
	if len(words) != 2+len(entries) || words[1] != fingerprint {
		return receipt{}, &problem{http.StatusUnprocessableEntity, "idempotency_key_reused", "the idempotency key was already used for different entries"}
	}
	return receipt{ids: words[2:], replayed: words[0] == "replayed"}, nil
}

func digest(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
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
