//go:build integration && linux

package main

import (
	"bufio"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
)

var benchEntries = flag.Int("entries", 10_000_000, "stream length for the benchmarks")

// BenchmarkAddAndTail fills and prints one long stream. Its yardstick is
// redis-cli --pipe, which sends the same entries already encoded.
func BenchmarkAddAndTail(b *testing.B) {
	server := testenv.Weir(b)
	yardstick := pipeEntries(b, server)
	resptest.Dial(b, server.Addr()).Expect("DEL s", ":1")

	add := exec.Command(testenv.WeirProgram(b), "add", "--url", server.URL(), "s")
	add.Stdin = writeInput(b, `{"type":"order.shipped","payload":"`, "\"}\n")
	measure(b, "add", add, yardstick)

	var printed lineCounter
	tail := exec.Command(testenv.WeirProgram(b), "tail", "--url", server.URL(), "s", "--since", "0", "--json")
	tail.Stdout = &printed
	measure(b, "tail", tail, yardstick)
	if int(printed) != *benchEntries {
		b.Fatalf("tail printed %d entries", printed)
	}
}

// BenchmarkMigrate copies one long stream from Redis to Weir, then runs again.
// Its yardstick is the time that redis-cli --pipe took to fill Redis.
func BenchmarkMigrate(b *testing.B) {
	from, to := testenv.Redis(b), testenv.Weir(b)
	yardstick := pipeEntries(b, from)
	for _, name := range []string{"migrate", "rerun"} {
		measure(b, name, exec.Command(testenv.WeirProgram(b), "migrate", "--from", from.URL(), "--to", to.URL()), yardstick)
		resptest.Dial(b, to.Addr()).Expect("XLEN s", fmt.Sprint(":", *benchEntries))
	}
}

// BenchmarkManyStreams lists, examines and migrates 100,000 streams, a tenth of
// them with a group. Its yardstick is the time that creating them took.
func BenchmarkManyStreams(b *testing.B) {
	var commands bytes.Buffer
	for i := range 100_000 {
		key := fmt.Sprint("s:", i)
		commands.WriteString(resptest.Encode("XADD", key, "*", "n", "1"))
		if i%10 == 0 {
			commands.WriteString(resptest.Encode("XGROUP", "CREATE", key, "g", "0"))
		}
	}
	server := testenv.Weir(b)
	yardstick := pipe(b, server, &commands)
	measure(b, "streams", exec.Command(testenv.WeirProgram(b), "streams", "--url", server.URL()), yardstick)
	measure(b, "doctor", exec.Command(testenv.WeirProgram(b), "doctor", "--url", server.URL(), "--watch", "0"), yardstick)
	measure(b, "migrate", exec.Command(testenv.WeirProgram(b), "migrate", "--from", server.URL(), "--to", testenv.Weir(b).URL()), yardstick)
}

func pipeEntries(b *testing.B, server *testenv.Server) time.Duration {
	const start = "*7\r\n$4\r\nXADD\r\n$1\r\ns\r\n$1\r\n*\r\n$4\r\ntype\r\n$13\r\norder.shipped\r\n$7\r\npayload\r\n$100\r\n"
	return pipe(b, server, writeInput(b, start, "\r\n"))
}

func pipe(b *testing.B, server *testenv.Server, commands io.Reader) time.Duration {
	cmd := exec.Command(testenv.Tool(b, "redis", "redis-cli"), "-u", server.URL(), "--pipe")
	cmd.Stdin = commands
	return measure(b, "pipe", cmd, 0)
}

func measure(b *testing.B, name string, cmd *exec.Cmd, yardstick time.Duration) time.Duration {
	start := time.Now()
	if err := cmd.Run(); err != nil {
		b.Fatalf("%s: %v", name, err)
	}
	took := time.Since(start)
	b.ReportMetric(took.Seconds(), name+"-s")
	if yardstick > 0 {
		b.ReportMetric(float64(took)/float64(yardstick), name+"/pipe")
		b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, name+"-MiB")
	}
	return took
}

// writeInput writes a file with 100 random characters for each entry, between a
// prefix and a suffix.
func writeInput(b *testing.B, prefix, suffix string) io.Reader {
	file, err := os.Create(filepath.Join(b.TempDir(), "input"))
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { file.Close() })
	w, rng, line := bufio.NewWriterSize(file, 1<<20), rand.NewPCG(1, 2), []byte(prefix)
	for range *benchEntries {
		for line = line[:len(prefix)]; len(line) < len(prefix)+100; {
			line = strconv.AppendUint(line, rng.Uint64(), 32)
		}
		_, _ = w.Write(append(line[:len(prefix)+100], suffix...)) // Flush reports it
	}
	flushErr := w.Flush()
	if _, err := file.Seek(0, io.SeekStart); errors.Join(flushErr, err, file.Sync()) != nil {
		b.Fatal("cannot write ", file.Name())
	}
	return file
}

type lineCounter int

func (n *lineCounter) Write(p []byte) (int, error) {
	*n += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}
