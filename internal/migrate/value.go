package migrate

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/valkey-io/valkey-go"
)

// One read asks for pageElements of a collection, or pageBytes of a string.
// One write carries about pageBytes at most. Each of keysAtOnce can hold a page.
const (
	pageElements = 256
	pageBytes    = 256 << 10
)

type pageFunc func(args []string) error

// valueType says how to move a type other than a stream, a page at a time.
type valueType struct {
	// read calls visit with pages that are the arguments of write.
	read  func(s server, ctx context.Context, key string, visit pageFunc) error
	write string
	// width is the number of arguments that make one element.
	width int
	// ordered is set if the order of elements is part of the value.
	ordered bool
}

var valueTypes = map[string]valueType{
	"string": {server.readString, "APPEND", 1, true},
	"list":   {server.readList, "RPUSH", 1, true},
	"zset":   {server.readSortedSet, "ZADD", 2, true},
	"set":    {server.readSet, "SADD", 1, false},
	"hash":   {server.readHash, "HSET", 2, false},
}

func (s server) readString(ctx context.Context, key string, visit pageFunc) error {
	for at := 0; ; at += pageBytes {
		part, err := s.do(ctx, "GETRANGE", key, itoa(at), itoa(at+pageBytes-1)).ToString()
		if err != nil {
			return s.blame(err)
		}
		if err := visit([]string{part}); err != nil || len(part) < pageBytes {
			return err
		}
	}
}

func (s server) readList(ctx context.Context, key string, visit pageFunc) error {
	for at := 0; ; at += pageElements {
		items, err := s.do(ctx, "LRANGE", key, itoa(at), itoa(at+pageElements-1)).AsStrSlice()
		if err != nil {
			return s.blame(err)
		}
		if err := visit(items); err != nil || len(items) < pageElements {
			return err
		}
	}
}

func (s server) readSortedSet(ctx context.Context, key string, visit pageFunc) error {
	for at := 0; ; at += pageElements {
		members, err := s.do(ctx, "ZRANGE", key, itoa(at), itoa(at+pageElements-1), "WITHSCORES").AsZScores()
		if err != nil {
			return s.blame(err)
		}
		args := make([]string, 0, 2*len(members))
		for _, z := range members {
			// Adding zero turns -0 into 0: servers differ in whether they keep the sign.
			args = append(args, strconv.FormatFloat(z.Score+0, 'g', -1, 64), z.Member)
		}
		if err := visit(args); err != nil || len(members) < pageElements {
			return err
		}
	}
}

func (s server) readSet(ctx context.Context, key string, visit pageFunc) error {
	return s.scanElements(ctx, "SSCAN", key, visit)
}

func (s server) readHash(ctx context.Context, key string, visit pageFunc) error {
	return s.scanElements(ctx, "HSCAN", key, visit)
}

func (s server) scanElements(ctx context.Context, name, key string, visit pageFunc, options ...string) error {
	for cursor := uint64(0); ; {
		args := append([]string{strconv.FormatUint(cursor, 10), "COUNT", itoa(pageElements)}, options...)
		page, err := s.do(ctx, name, key, args...).AsScanEntry()
		if err != nil {
			return s.blame(err)
		}
		if err := visit(page.Elements); err != nil || page.Cursor == 0 {
			return err
		}
		cursor = page.Cursor
	}
}

// readValue passes a value's pages to visit, and returns its digest. The digest
// is a sum over elements, so it does not depend on the order of a scan.
func (s server) readValue(ctx context.Context, key, kind string, visit pageFunc) ([]byte, error) {
	t := valueTypes[kind]
	var low, high, position uint64
	var buf []byte
	err := t.read(s, ctx, key, func(args []string) error {
		for element := range slices.Chunk(args, t.width) {
			if t.ordered {
				position++
			}
			buf = binary.AppendUvarint(buf[:0], position)
			for _, arg := range element {
				buf = append(binary.AppendUvarint(buf, uint64(len(arg))), arg...)
			}
			sum := sha256.Sum256(buf)
			low, high = low+binary.BigEndian.Uint64(sum[:]), high+binary.BigEndian.Uint64(sum[8:])
		}
		return visit(args)
	})
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, low), high), err
}

func (s server) writePage(ctx context.Context, key string, t valueType, args []string) error {
	var cmds []valkey.Completed
	start, size := 0, 0
	for i, arg := range args {
		size += len(arg)
		if end := i + 1; end == len(args) || end%t.width == 0 && size >= pageBytes {
			cmds = append(cmds, s.Command(t.write, key, args[start:end]...))
			start, size = end, 0
		}
	}
	return s.pipeline(ctx, cmds)
}

func (m *Migration) copyValue(ctx context.Context, key, kind string, t target) error {
	if t.kind == kind {
		source, err := m.from.fingerprint(ctx, key, kind)
		if err != nil {
			return err
		}
		// An equal key that someone else made stays out of the ledger, and theirs.
		if source == t.actual && t.recorded != unfinished {
			return nil
		}
	}
	if err := m.claim(ctx, key, t); err != nil {
		return err
	}
	// A value too large to read at once can change between its pages.
	const attempts = 3
	for range attempts {
		if settled, err := m.replaceValue(ctx, key, kind); err != nil || settled {
			return err
		}
	}
	return refusal("it keeps changing on the source, so its copy may mix two states: stop its writers and run again")
}

// replaceValue copies a value and verifies the copy. It reports false if the
// source changed meanwhile in a way that may have torn it.
func (m *Migration) replaceValue(ctx context.Context, key, kind string) (settled bool, err error) {
	if err := m.to.run(ctx, "DEL", key); err != nil {
		return false, err
	}
	pages, blank, fieldsExpire := 0, false, false
	written, err := m.from.readValue(ctx, key, kind, func(args []string) error {
		pages, blank = pages+1, len(args) == 0 || args[0] == ""
		fieldsExpire = fieldsExpire || kind == "hash" && m.from.fieldsExpire(ctx, key, names(args))
		return m.to.writePage(ctx, key, valueTypes[kind], args)
	})
	if err != nil {
		return false, err
	}
	expiry, err := m.from.expiry(ctx, key)
	if err != nil {
		return false, err
	}
	want := newFingerprint(kind, written, expiry)
	// A key that was missing for a moment reads as blank.
	if pages > 1 || blank {
		if now, err := m.from.fingerprint(ctx, key, kind); err != nil || now != want {
			return false, err
		}
	}
	// The expiry comes last, so that the key cannot vanish while it is verified.
	stored, err := m.to.digest(ctx, key, kind)
	if err != nil {
		return false, err
	}
	if !slices.Equal(stored, written) {
		return false, errMismatch
	}
	if err := m.to.setExpiry(ctx, key, expiry); err != nil {
		return false, err
	}
	if fieldsExpire {
		m.note(key, "the expiry of single fields; on the destination they stay")
	}
	return true, m.ledger.record(ctx, key, want)
}

// fieldsExpire reports whether any of a hash's fields has an expiry of its own.
// A server that refuses HPTTL has no such thing.
func (s server) fieldsExpire(ctx context.Context, key string, fields []string) bool {
	if s.IsWeir() {
		return false
	}
	ttls, _ := s.do(ctx, "HPTTL", key, append([]string{"FIELDS", itoa(len(fields))}, fields...)...).AsIntSlice()
	return slices.ContainsFunc(ttls, func(ttl int64) bool { return ttl >= 0 })
}
