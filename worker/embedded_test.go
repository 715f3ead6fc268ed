package worker_test

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/weirtest"
	"github.com/weir/weir/worker"
)

func TestEmbedded(t *testing.T) {
	t.Parallel()
	runSuite(t, weirtest.Start(t).URL(), anyServer, singleServer)
}

func TestDeadLettersAreTheServers(t *testing.T) {
	t.Parallel()
	e := newEnv(t, weirtest.Start(t).URL())
	id := e.publish(e.topic(), 1)
	e.do("XGROUP CREATE", e.name, "g", "0")
	e.do("WEIR.GROUP SET", e.name, "g", "MAXDELIVERIES", "5")
	e.abandon("plain", 1)
	e.do("XNACK", e.name, "g", "FATAL", "IDS", "1", id)
	e.do("WEIR.GROUP RESET", e.name, "g")
	letters := e.deadLetters(e.topic(), "g")
	if n, err := e.client.Redrive(t.Context(), letters...); n != 1 || err != nil {
		t.Fatalf("Redrive of the server's letters %+v = %d, %v", letters, n, err)
	}

	ids := make(chan string, 10)
	consume(t, e.client, e.topic(), worker.Config{}, func(_ context.Context, m *message) error {
		ids <- m.ID
		return worker.Permanent(errTest)
	})
	e.drained(e.topic())
	if n := e.count("WEIR.REDRIVE", e.name, "g"); n != 1 {
		t.Fatalf("the server redrove %d of the library's letters", n)
	}
	if a, b := receive(t, ids), receive(t, ids); a != id || b != id {
		t.Errorf("%s came back as %s and %s", id, a, b)
	}
}

func TestATrimmedEntryThatTheServerRedrivesOutlivesItsWorker(t *testing.T) {
	t.Parallel()
	e := newEnv(t, weirtest.Start(t).URL())
	id := e.publish(e.topic(), 1)
	stop := consume(t, e.client, e.topic(), worker.Config{}, func(context.Context, *message) error { return worker.Permanent(errTest) })
	e.drained(e.topic())
	stop()
	e.do("XTRIM", e.name, "MAXLEN", "0")
	e.do("WEIR.REDRIVE", e.name, "g")
	if backlog := e.backlog(e.topic(), "g"); backlog.Unread != 1 {
		t.Errorf("the backlog is %+v", backlog)
	}
	e.abandon("crashed", 1)
	if m := receive(t, e.collect(e.topic(), worker.Config{Name: "crashed"})); m.ID != id || m.Value != 1 {
		t.Errorf("got %+v", m)
	}
}

// Retention is otherwise applied once a second, to 10,000 entries at most.
func TestRetentionGoesOnWhileItFindsMuch(t *testing.T) {
	t.Parallel()
	e := newEnv(t, weirtest.Start(t).URL())
	for range patience/time.Second + 5 {
		e.do("EVAL", "for i = 1, 10000 do redis.call('XADD', KEYS[1], '*', 'payload', 1) end return 0", "1", e.name)
	}
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- worker.Topic[int]{Name: e.name, MaxLen: 100}.Maintain(ctx, e.client) }()
	eventually(t, "the stream is trimmed", func() bool { return e.count("XLEN", e.name) <= 200 })
	stop()
	must(t, <-done)
}

func TestRestart(t *testing.T) {
	t.Parallel()
	settings := map[string]string{"port": strconv.Itoa(testenv.FreePort(t))}
	options := weir.Options{Dir: t.TempDir(), Settings: settings, Logger: slog.New(slog.DiscardHandler)}
	broker, err := weir.Open(options)
	must(t, err)
	t.Cleanup(func() { broker.Close() })

	e := newEnv(t, broker.URL())
	messages := e.collect(e.topic(), worker.Config{})
	next := e.follow(worker.FromStart)
	e.publish(e.topic(), 1)
	receive(t, messages)
	next("1")
	e.drained(e.topic())

	must(t, broker.Close())
	eventually(t, "the client finds the broker gone", func() bool {
		_, err := e.topic().Backlog(t.Context(), e.client, "g")
		return err != nil && strings.Contains(err.Error(), "dial")
	})
	published := make(chan error, 1)
	go func() {
		_, err := e.topic().Publish(context.Background(), e.client, 2)
		published <- err
	}()
	eventually(t, "the port is free again", func() bool {
		reopened, err := weir.Open(options)
		if err == nil {
			broker = reopened
		}
		return err == nil
	})
	must(t, receive(t, published))
	if m := receive(t, messages); m.Value != 2 {
		t.Errorf("got %+v", m)
	}
	next("2")
}

func TestImportsNoBroker(t *testing.T) {
	t.Parallel()
	out, err := exec.Command("go", "list", "-deps", ".", "./outbox", "./inbox", "./otelworker").Output()
	must(t, err)
	allowed := regexp.MustCompile(`^/(worker|internal/(backoff|dial|fields|follow|produce)$)`)
	for _, path := range strings.Fields(string(out)) {
		if rest, ours := strings.CutPrefix(path, "github.com/weir/weir"); ours && !allowed.MatchString(rest) {
			t.Errorf("the library imports %s", path)
		}
	}
}

// Each paragraph of Go in the guide is a copy of code that the tests run.
func TestGuideIsRun(t *testing.T) {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	var run string
	for _, path := range []string{"example_test.go", "workertest/workertest_test.go", "otelworker/otelworker_test.go"} {
		source, err := os.ReadFile(path)
		must(t, err)
		run += squeeze(string(source))
	}
	guide, err := os.ReadFile(filepath.Join("..", "docs", "worker.md"))
	must(t, err)
	blocks := regexp.MustCompile("(?s)```go\r?\n(.*?)```").FindAllStringSubmatch(string(guide), -1)
	if len(blocks) == 0 {
		t.Fatal("the guide has no Go")
	}
	for _, block := range blocks {
		for _, paragraph := range regexp.MustCompile(`\n\r?\n`).Split(block[1], -1) {
			if !strings.Contains(run, squeeze(paragraph)) {
				t.Errorf("no test runs:\n%s", paragraph)
			}
		}
	}
}
