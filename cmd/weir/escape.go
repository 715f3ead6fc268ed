package main

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/weir/weir/internal/admin"
)

// Anyone who can write to a stream chooses the bytes that reach an operator's
// terminal. These functions let only printing characters through.

func isPrintable(s string) bool {
	for i := range len(s) {
		if s[i]-' ' > '~'-' ' {
			return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) })
		}
	}
	return true
}

// printable returns s, or its Go quotation if it has anything that does not print.
func printable(s string) string {
	if isPrintable(s) {
		return s
	}
	return strconv.Quote(s)
}

// appendFieldsText appends name=value pairs, quoted where they would otherwise
// be unsafe or run together. JSON stays bare, since its brackets delimit it.
func appendFieldsText(b []byte, fields admin.Fields) []byte {
	word := func(s string) {
		if s != "" && isPrintable(s) && (s[0] == '{' || s[0] == '[' || s[0] != '"' && strings.IndexByte(s, ' ') < 0) {
			b = append(b, s...)
		} else {
			b = strconv.AppendQuote(b, s)
		}
	}
	for i, f := range fields {
		if i > 0 {
			b = append(b, ' ')
		}
		if strings.IndexByte(f.Name, '=') < 0 {
			word(f.Name)
		} else {
			b = strconv.AppendQuote(b, f.Name)
		}
		b = append(b, '=')
		word(f.Value)
	}
	return b
}

// appendJSONRunes appends s with a \u escape for each rune that does not
// print. If s is to be inside a string, it escapes quotes and backslashes too.
func appendJSONRunes(b []byte, s string, inString bool) []byte {
	copied := 0
	for i, r := range s {
		switch {
		case inString && (r == '"' || r == '\\'):
			b, copied = append(append(b, s[copied:i]...), '\\'), i
		case r >= ' ' && r <= '~':
		case r == '\n':
			b, copied = append(append(b, s[copied:i]...), `\n`...), i+1
		case r == utf8.RuneError || !strconv.IsPrint(r):
			_, size := utf8.DecodeRuneInString(s[i:])
			b, copied = append(b, s[copied:i]...), i+size
			for _, unit := range utf16.AppendRune(nil, r) {
				b = fmt.Appendf(b, `\u%04x`, unit)
			}
		}
	}
	return append(b, s[copied:]...)
}

func appendJSONString(b []byte, s string) []byte {
	return append(appendJSONRunes(append(b, '"'), s, true), '"')
}

// appendJSONValue appends text as a string, and other bytes as {"base64":"…"}.
func appendJSONValue(b []byte, s string) []byte {
	if utf8.ValidString(s) {
		return appendJSONString(b, s)
	}
	return append(base64.StdEncoding.AppendEncode(append(b, `{"base64":"`...), []byte(s)), `"}`...)
}

// appendFieldsJSON appends fields as one object, in their order.
func appendFieldsJSON(b []byte, fields admin.Fields) []byte {
	b = append(b, '{')
	for i, f := range fields {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendJSONValue(append(appendJSONString(b, f.Name), ':'), f.Value)
	}
	return append(b, '}')
}

func appendEntryJSON(b []byte, e admin.Entry) []byte {
	b = append(e.ID.Append(append(b, `{"id":"`...)), `","fields":`...)
	return append(appendFieldsJSON(b, e.Fields), '}')
}
