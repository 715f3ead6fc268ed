package admin

import (
	"net"
	"strconv"
	"strings"

	"github.com/valkey-io/valkey-go"
)

// Servers and their versions differ in which fields a reply has, so these
// readers give the zero value for anything absent or null.

// record is a reply of named values.
type record map[string]valkey.ValkeyMessage

func asRecord(m valkey.ValkeyMessage) record {
	r, _ := m.AsMap()
	return r
}

func asList(m valkey.ValkeyMessage) []valkey.ValkeyMessage {
	list, _ := m.ToArray()
	return list
}

// asTuple returns the elements of an array, padded to at least n.
func asTuple(m valkey.ValkeyMessage, n int) []valkey.ValkeyMessage {
	list := asList(m)
	return append(list, make([]valkey.ValkeyMessage, max(0, n-len(list)))...)
}

func asText(m valkey.ValkeyMessage) string {
	if !m.IsString() {
		return ""
	}
	s, _ := m.ToString()
	return s
}

func asNumber(m valkey.ValkeyMessage) int64 {
	if !m.IsInt64() && !m.IsString() {
		return 0
	}
	n, _ := m.AsInt64()
	return n
}

func asID(m valkey.ValkeyMessage) ID {
	id, _ := ParseID(asText(m))
	return id
}

// asCount is asNumber for a count that the server may not know.
func asCount(m valkey.ValkeyMessage) int64 {
	if !m.IsInt64() {
		return Unknown
	}
	return asNumber(m)
}

func asFields(m valkey.ValkeyMessage) Fields {
	flat := asList(m)
	fields := make(Fields, len(flat)/2)
	for i := range fields {
		fields[i] = Field{asText(flat[2*i]), asText(flat[2*i+1])}
	}
	return fields
}

func asEntry(m valkey.ValkeyMessage) Entry {
	pair := asTuple(m, 2)
	return Entry{ID: asID(pair[0]), Fields: asFields(pair[1])}
}

// ownerAddress reads the primary's host:port from one range of CLUSTER SLOTS.
func ownerAddress(slots valkey.ValkeyMessage) string {
	owner := asTuple(asTuple(slots, 3)[2], 2)
	return net.JoinHostPort(asText(owner[0]), itoa(asNumber(owner[1])))
}

func parseInfo(text string) map[string]string {
	info := map[string]string{}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			info[name] = value
		}
	}
	return info
}

func itoa[T ~int | ~int64](n T) string { return strconv.FormatInt(int64(n), 10) }
