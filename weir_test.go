package weir_test

import (
	"log/slog"
	"net"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/resptest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func options(dir string, settings map[string]string) weir.Options {
	return weir.Options{Dir: dir, Settings: settings, Logger: slog.New(slog.DiscardHandler)}
}

func open(t *testing.T, dir string, settings map[string]string) *weir.Broker {
	t.Helper()
	b, err := weir.Open(options(dir, settings))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { shut(t, b) })
	return b
}

func shut(t *testing.T, b *weir.Broker) {
	t.Helper()
	if err := b.Close(); err != nil {
		t.Error(err)
	}
}

func TestReopeningFindsTheData(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir, nil)
	c := resptest.Dial(t, first.Addr())
	c.Expect("XGROUP CREATE s g 0 MKSTREAM", "+OK")
	c.Expect("XADD s 1 f v", "1-0")
	c.Expect("XREADGROUP GROUP g ann STREAMS s >", "[[s [[1-0 [f v]]]]]")
	if _, err := weir.Open(options(dir, nil)); err == nil {
		t.Fatal("a second broker opened the directory")
	}
	shut(t, first)
	resptest.Dial(t, open(t, dir, nil).Addr()).Expect("XPENDING s g - + 9", "[[1-0 ann ? :1]]")
}

func TestAFailedOpenNamesTheCauseAndHoldsNothing(t *testing.T) {
	dir := t.TempDir()
	_, taken, _ := net.SplitHostPort(open(t, t.TempDir(), nil).Addr())
	for want, o := range map[string]weir.Options{
		"Options.Dir":  options("", nil),
		"no-such-name": options(dir, map[string]string{"no-such-name": "1"}),
		"appendfsync":  options(dir, map[string]string{"appendfsync": "sometimes"}),
		taken:          options(dir, map[string]string{"port": taken}),
	} {
		if _, err := weir.Open(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that names %s", err, want)
		}
	}
	open(t, dir, nil)
}

func TestCloseEndsEveryConnectionAndGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	b := open(t, t.TempDir(), map[string]string{"http-port": "auto"})
	if b.URL() != "redis://"+b.Addr() || !strings.HasPrefix(b.HTTPURL(), "http://127.0.0.1:") {
		t.Errorf("URL is %q and HTTPURL is %q", b.URL(), b.HTTPURL())
	}
	blocked, subscriber := resptest.Dial(t, b.Addr()), resptest.Dial(t, b.Addr())
	blocked.Send("XREAD", "BLOCK", "0", "STREAMS", "s", "$")
	subscriber.Await("INFO clients", `/blocked_clients:1/`)
	subscriber.Expect("WEIR.SCHEDULE s IN 3600000 f v", "?")
	subscriber.Expect("SUBSCRIBE c", "?")
	shut(t, b)
	<-b.Done()
	for _, c := range []*resptest.Conn{blocked, subscriber} {
		if got := c.Receive(); got.Kind != resptest.Closed {
			t.Errorf("got %s after Close", got)
		}
	}
}

func TestShutdownClosesDone(t *testing.T) {
	b := open(t, t.TempDir(), nil)
	resptest.Dial(t, b.Addr()).Send("SHUTDOWN")
	<-b.Done()
}
