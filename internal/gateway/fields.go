package gateway

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weir/weir/internal/follow"
)

// Fields are ordered pairs of byte strings, which a JSON object cannot always
// hold. Two escapes, the same in both directions, cover the rest:
//
//	{"$base64":"/w=="}                       a value that is not UTF-8
//	{"$pairs":[["tag","a"],["tag","b"]]}     an entry with a name that repeats or is not UTF-8
const (
	base64Name = "$base64"
	pairsName  = "$pairs"

	maxEntriesPerAppend = 1000
	maxFieldsPerEntry   = 1000
)

// appendText appends s as JSON. The result never holds a line break, so it
// cannot end an event.
func appendText(b []byte, s string) []byte {
	if quoted, err := jsontext.AppendQuote(b, s); err == nil {
		return quoted
	}
	b = append(b, `{"`+base64Name+`":"`...)
	return append(base64.StdEncoding.AppendEncode(b, []byte(s)), `"}`...)
}

func appendFields(b []byte, fields []follow.Field) []byte {
	open, before, between, after, end := "{", "", ":", "", "}"
	if !fitsObject(fields) {
		open, before, between, after, end = `{"`+pairsName+`":[`, "[", ",", "]", "]}"
	}
	b = append(b, open...)
	for i, f := range fields {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendText(append(b, before...), f.Field)
		b = appendText(append(b, between...), f.Value)
		b = append(b, after...)
	}
	return append(b, end...)
}

func fitsObject(fields []follow.Field) bool {
	names := make([]string, 0, 16)
	for _, f := range fields {
		if !utf8.ValidString(f.Field) {
			return false
		}
		names = append(names, f.Field)
	}
	slices.Sort(names)
	return len(slices.Compact(names)) == len(fields)
}

// newEntries are the entries of one append, each as names and values in turn.
type newEntries struct {
	list [][]string
	many bool // they came as an array, even if of one
}

// parseEntries reads a JSON object, or an array of them.
func parseEntries(body []byte) (newEntries, error) {
	d := newDecoder(body)
	entries := newEntries{many: d.PeekKind() == '['}
	add := func() error {
		if len(entries.list) == maxEntriesPerAppend {
			return tooLarge("one append takes at most %d entries", maxEntriesPerAppend)
		}
		fields, err := readEntry(d)
		entries.list = append(entries.list, fields)
		return err
	}
	var err error
	if entries.many {
		err = readEach(d, '[', add)
	} else {
		err = add()
	}
	if err != nil {
		return entries, asBadJSON(err)
	}
	if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
		return entries, badRequest("the body goes on after its JSON value: put several entries in one array")
	}
	if len(entries.list) == 0 {
		return entries, badRequest("the array has no entries")
	}
	return entries, nil
}

func asBadJSON(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if errors.Is(err, io.EOF) {
		return badRequest("want a JSON object, got nothing")
	}
	return badRequest("invalid JSON: %v", err)
}

// newDecoder reads from data in place, which the library does for a bytes.Buffer.
func newDecoder(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true))
}

// readEach reads an object or an array, calling member until it ends.
func readEach(d *jsontext.Decoder, kind jsontext.Kind, member func() error) error {
	token, err := d.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != kind {
		return badRequest("want a JSON %s at %q", map[jsontext.Kind]string{'{': "object", '[': "array"}[kind], d.StackPointer())
	}
	for k := d.PeekKind(); k != '}' && k != ']'; k = d.PeekKind() {
		if err := member(); err != nil {
			return err
		}
	}
	_, err = d.ReadToken()
	return err
}

func readEntry(d *jsontext.Decoder) (fields []string, err error) {
	text := func() error {
		if len(fields) == 2*maxFieldsPerEntry {
			return tooLarge("an entry takes at most %d fields", maxFieldsPerEntry)
		}
		raw, err := d.ReadValue()
		if err != nil {
			return err
		}
		s, err := parseText(raw)
		fields = append(fields, s)
		return err
	}
	pair := func() error {
		before := len(fields)
		err := readEach(d, '[', text)
		if err == nil && len(fields) != before+2 {
			return badRequest("each element of %s must be [name, value]", pairsName)
		}
		return err
	}
	err = readEach(d, '{', func() error {
		if err := text(); err != nil {
			return err
		}
		if name := len(fields) - 1; fields[name] == pairsName && d.PeekKind() == '[' {
			fields = fields[:name]
			return readEach(d, '[', pair)
		}
		return text()
	})
	if err == nil && len(fields) == 0 {
		err = badRequest("an entry needs at least one field")
	}
	return fields, err
}

// parseText returns the bytes that a JSON value stands for. Anything but a
// string or the escape is kept as written, so a number keeps every digit.
func parseText(raw jsontext.Value) (string, error) {
	if raw.Kind() == '"' {
		s, err := jsontext.AppendUnquote(nil, raw)
		return string(s), err
	}
	if raw.Kind() != '{' || !bytes.Contains(raw, []byte(base64Name)) {
		return string(raw), nil
	}
	d := newDecoder(raw)
	next := func() (jsontext.Kind, string) {
		token, _ := d.ReadToken() // raw is valid JSON, and past its end the kind is invalid
		return token.Kind(), token.String()
	}
	next()
	if _, name := next(); name != base64Name {
		return string(raw), nil
	}
	kind, encoded := next()
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	if end, _ := next(); kind != '"' || end != '}' || err != nil {
		return "", badRequest("%s must stand alone and hold standard, padded base64", base64Name)
	}
	return string(decoded), nil
}
