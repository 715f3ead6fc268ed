package worker

import (
	"errors"
	"fmt"

	"github.com/valkey-io/valkey-go"
)

var errMalformed = errors.New("the server's reply has an unexpected shape")

// item is a stream entry from a reply.
type item struct {
	id         string
	fields     Fields // nil if the entry was deleted
	deliveries int    // set by the scripts that claim
}

// parseItems reads a list of [id, [name, value, ...]], each with an optional delivery count.
func parseItems(list valkey.ValkeyMessage) ([]item, error) {
	elements, err := list.ToArray()
	if err != nil {
		return nil, err
	}
	items := make([]item, len(elements))
	for i := range elements {
		if items[i], err = parseItem(&elements[i]); err != nil {
			return nil, fmt.Errorf("%w: %w", errMalformed, err)
		}
	}
	return items, nil
}

func parseItem(element *valkey.ValkeyMessage) (it item, err error) {
	parts, err := element.ToArray()
	if err != nil || len(parts) < 2 {
		return it, errors.New("not an entry")
	}
	if it.id, err = parts[0].ToString(); err != nil || parts[1].IsNil() {
		return it, err
	}
	flat, err := parts[1].ToArray()
	if err != nil {
		return it, err
	}
	it.fields = make(Fields, len(flat)/2)
	for i := range it.fields {
		if it.fields[i].Name, err = flat[2*i].ToString(); err != nil {
			return it, err
		}
		if it.fields[i].Value, err = flat[2*i+1].ToString(); err != nil {
			return it, err
		}
	}
	if len(parts) > 2 {
		n, err := parts[2].ToInt64()
		it.deliveries = int(n)
		return it, err
	}
	return it, nil
}

// parseRead reads the reply to an XREAD or XREADGROUP of one stream.
func parseRead(reply valkey.ValkeyMessage, stream string) ([]item, error) {
	if reply.IsNil() {
		return nil, nil
	}
	if reply.IsMap() {
		streams, err := reply.ToMap()
		if err != nil {
			return nil, err
		}
		return parseItems(streams[stream])
	}
	streams, err := reply.ToArray()
	if err != nil || len(streams) == 0 {
		return nil, err
	}
	pair, err := streams[0].ToArray()
	if err != nil || len(pair) != 2 {
		return nil, errMalformed
	}
	return parseItems(pair[1])
}

// parsePage reads a script's reply of the form [text, entries].
func parsePage(reply valkey.ValkeyResult) (string, []item, error) {
	parts, err := reply.ToArray()
	if err != nil {
		return "", nil, err
	}
	if len(parts) != 2 {
		return "", nil, errMalformed
	}
	text, err := parts[0].ToString()
	if err != nil {
		return "", nil, err
	}
	items, err := parseItems(parts[1])
	return text, items, err
}

// parseRange reads the reply to XRANGE or XREVRANGE.
func parseRange(reply valkey.ValkeyResult) ([]item, error) {
	list, err := reply.ToMessage()
	if err != nil {
		return nil, err
	}
	return parseItems(list)
}
