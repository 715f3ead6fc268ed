package gateway

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/follow"
	"github.com/weir/weir/internal/rawjson"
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
	if utf8.ValidString(s) {
		return rawjson.AppendString(b, s)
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
func parseEntries(body string) (newEntries, error) {
	value, err := parseJSON(body)
	if err != nil {
		return newEntries{}, err
	}
	return readEntries(value)
}

func parseJSON(text string) (gjson.Result, error) {
	value, err := rawjson.Parse(text)
	switch {
	case err == nil:
		return value, nil
	case errors.Is(err, rawjson.ErrEmpty):
		return value, badRequest("want a JSON object, got nothing")
	case errors.Is(err, rawjson.ErrTrailing):
		return value, badRequest("the body goes on after its JSON value: put several entries in one array")
	}
	return value, badRequest("invalid JSON: %v", err)
}

func readEntries(value gjson.Result) (newEntries, error) {
	if value.IsObject() {
		fields, err := readEntry(value)
		return newEntries{list: [][]string{fields}}, err
	}
	if !value.IsArray() {
		return newEntries{}, badRequest("want a JSON object, or an array of them")
	}
	entries := newEntries{many: true}
	for _, element := range value.ForEach {
		switch n := len(entries.list); {
		case n == maxEntriesPerAppend:
			return entries, tooLarge("one append takes at most %d entries", maxEntriesPerAppend)
		case !element.IsObject():
			return entries, badRequest(`want a JSON object at "/%d"`, n)
		}
		fields, err := readEntry(element)
		if err != nil {
			return entries, err
		}
		entries.list = append(entries.list, fields)
	}
	if len(entries.list) == 0 {
		return entries, badRequest("the array has no entries")
	}
	return entries, nil
}

func readEntry(object gjson.Result) (fields []string, err error) {
	fields = make([]string, 0, 4)
	for name, value := range object.ForEach {
		if name.Str == pairsName && value.IsArray() {
			fields, err = readPairs(fields, value)
		} else if fields, err = readText(fields, name); err == nil {
			fields, err = readText(fields, value)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(fields) == 0 {
		return nil, badRequest("an entry needs at least one field")
	}
	return fields, nil
}

func readPairs(fields []string, pairs gjson.Result) (_ []string, err error) {
	for _, pair := range pairs.ForEach {
		before := len(fields)
		for _, text := range pair.ForEach {
			if fields, err = readText(fields, text); err != nil {
				return nil, err
			}
		}
		if !pair.IsArray() || len(fields) != before+2 {
			return nil, badRequest("each element of %s must be [name, value]", pairsName)
		}
	}
	return fields, nil
}

// readText adds a name or a value to an entry.
func readText(fields []string, value gjson.Result) ([]string, error) {
	if len(fields) == 2*maxFieldsPerEntry {
		return nil, tooLarge("an entry takes at most %d fields", maxFieldsPerEntry)
	}
	text, err := parseText(value)
	return append(fields, text), err
}

// parseText returns the bytes that a JSON value stands for. Anything but a
// string or the escape is kept as written, so a number keeps every digit.
func parseText(value gjson.Result) (string, error) {
	if !value.IsObject() || !strings.Contains(value.Raw, base64Name) {
		return rawjson.Text(value), nil
	}
	var encoded gjson.Result
	members := 0
	for name, member := range value.ForEach {
		if members++; members == 1 && name.Str != base64Name {
			return value.Raw, nil
		}
		encoded = member
	}
	decoded, err := base64.StdEncoding.DecodeString(encoded.Str)
	if members != 1 || encoded.Type != gjson.String || err != nil {
		return "", badRequest("%s must stand alone and hold standard, padded base64", base64Name)
	}
	return string(decoded), nil
}
