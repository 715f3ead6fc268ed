package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/weir/weir/internal/rawjson"
)

// maxMessageBytes is the most that a server takes in one request by default.
const maxMessageBytes = 64 << 20

// interruptible returns a reader of r whose reads end when ctx does, which
// those of a terminal or a pipe do not.
func interruptible(ctx context.Context, r io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.CopyBuffer(writer, struct{ io.Reader }{r}, make([]byte, 1<<20))
		writer.CloseWithError(err)
	}()
	return reader
}

// lineBatch is a run of input lines, each as names and values in turn.
type lineBatch struct {
	entries [][]string
	lines   []int // the line number of each entry
}

// readJSONLines parses one object a line and hands them to emit in batches. A
// batch ends before each read, so that a slow producer's lines never wait. If
// a line is bad, all those before it have been emitted.
func readJSONLines(r io.Reader, emit func(lineBatch)) error {
	const maxBatch = 4096
	var batch lineBatch
	flush := func() {
		if len(batch.entries) > 0 {
			emit(batch)
			batch = lineBatch{}
		}
	}
	defer flush()
	var readErr error
	scanner := bufio.NewScanner(readerFunc(func(p []byte) (n int, _ error) {
		flush()
		n, readErr = r.Read(p)
		return n, readErr
	}))
	scanner.Buffer(make([]byte, 1<<20), maxMessageBytes)
	number := 1
	// After a failed read the scanner offers half a line, which is no input.
	for ; scanner.Scan() && (readErr == nil || errors.Is(readErr, io.EOF)); number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(scanner.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		entry, err := parseObject(line)
		if err != nil {
			return fmt.Errorf("line %d %w", number, err)
		}
		batch.entries, batch.lines = append(batch.entries, entry), append(batch.lines, number)
		if len(batch.entries) == maxBatch {
			flush()
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than %d MiB", number, maxMessageBytes>>20)
	}
	return scanner.Err()
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// parseObject returns an object's names and values in turn. A string gives its
// text, and any other value its JSON exactly as written.
func parseObject(line []byte) ([]string, error) {
	if !utf8.Valid(line) {
		return nil, errors.New("is not UTF-8 text")
	}
	if line[0] != '{' {
		return nil, fmt.Errorf(`starts with %.10q: want one JSON object a line, such as {"type":"shipped"}`, line)
	}
	object, err := rawjson.Parse(string(line))
	if err != nil {
		return nil, fmt.Errorf("is not one whole JSON object: %w", err)
	}
	flat := make([]string, 0, 8)
	for name, value := range object.ForEach {
		flat = append(flat, name.Str, rawjson.Text(value))
	}
	if len(flat) == 0 {
		return nil, errors.New("is an empty object, and an entry needs a field")
	}
	return flat, nil
}
