package script

import (
	"errors"
	"fmt"
	"strings"
)

// Header is what a first line such as "#!lua flags=no-writes" declares.
type Header struct {
	// Declared is set if there is such a line. The server can then refuse a
	// script before it starts, rather than at its first write.
	Declared bool
	NoWrites bool
	// AllowOOM lets the script run when memory is full.
	AllowOOM bool
}

// parseHeader returns the source without the header's text. Lines keep their numbers.
func parseHeader(source string) (Header, string, error) {
	if !strings.HasPrefix(source, "#!") {
		return Header{}, source, nil
	}
	line, _, found := strings.Cut(source, "\n")
	if !found {
		return Header{}, "", errors.New("ERR Invalid script shebang")
	}
	header := Header{Declared: true}
	engine := true
	for word := range strings.FieldsSeq(line) {
		flags, isFlags := strings.CutPrefix(word, "flags=")
		switch {
		case engine && word != "#!lua":
			return Header{}, "", fmt.Errorf("ERR Unexpected engine in script shebang: %.128s", word)
		case engine:
			engine = false
		case !isFlags:
			return Header{}, "", fmt.Errorf("ERR Unknown lua shebang option: %.128s", word)
		case flags != "":
			if err := header.setFlags(flags); err != nil {
				return Header{}, "", err
			}
		}
	}
	return header, source[len(line):], nil
}

func (h *Header) setFlags(flags string) error {
	for flag := range strings.SplitSeq(flags, ",") {
		switch flag {
		case "no-writes":
			h.NoWrites = true
		case "allow-oom":
			h.AllowOOM = true
		case "allow-stale", "no-cluster", "allow-cross-slot-keys":
			// These concern stale replicas and hash slots. Weir has neither.
		default:
			return fmt.Errorf("ERR Unexpected flag in script shebang: %.128s", flag)
		}
	}
	return nil
}
