package badinput_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/weirtest"
)

func TestAMillionCommandsBeforeAnyReplyIsRead(t *testing.T) {
	commands := 1_000_000
	if testing.Short() {
		commands /= 10
	}
	c := resptest.Dial(t, weirtest.Start(t).Addr())
	c.SendRaw(strings.Repeat(resptest.Encode("XADD", "s", "*", "field", "value"), commands))
	for i := range commands {
		if got := c.Receive(); got.Kind != resptest.Bulk {
			t.Fatalf("reply %d is %s", i, got)
		}
	}
}

func TestAClientThatNeverReadsIsPushedBack(t *testing.T) {
	addr := weirtest.Start(t).Addr()
	before := liveHeapBytes()
	deaf, payload := resptest.Dial(t, addr), strings.Repeat("x", mib)
	request, sent := resptest.Encode("ECHO", payload), 0
	for ; ; sent++ {
		if sent == 512 {
			t.Fatal("the server took 512 MiB from a client that read nothing")
		}
		// A stall that ends this early only makes the checks below easier to pass.
		_ = deaf.SetWriteDeadline(time.Now().Add(300 * time.Millisecond))
		if _, err := io.WriteString(deaf, request); errors.Is(err, os.ErrDeadlineExceeded) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	if grown := liveHeapBytes() - before; grown > 256*mib {
		t.Errorf("one client holds %d MiB", grown/mib)
	}
	resptest.Dial(t, addr).Expect("XADD s 1 f v", "1-0")
	for i := range sent {
		if got := deaf.Receive(); got.Text != payload {
			t.Fatalf("reply %d of %d is %.80s", i, sent, got)
		}
	}
}

func TestSmallRequestsForLargeRepliesAreBounded(t *testing.T) {
	addr := weirtest.Start(t).Addr()
	deaf, other := resptest.Dial(t, addr), resptest.Dial(t, addr)
	for range 100 {
		other.Do("XADD", "s", "*", "f", strings.Repeat("x", 10_000))
	}
	before := liveHeapBytes()
	deaf.SendRaw(strings.Repeat("XRANGE s - +\r\n", 1000))
	if got := deaf.Receive(); len(got.Items) != 100 {
		t.Fatalf("got %.80s", got)
	}
	other.Expect("XLEN s", ":100")
	if grown := liveHeapBytes() - before; grown > 256*mib {
		t.Errorf("1,000 unread replies of 1 MB hold %d MiB", grown/mib)
	}
}

func TestASlowSubscriberIsDroppedCountedAndLogged(t *testing.T) {
	for name, limit := range map[string]string{"hard": "pubsub 1mb 0 0", "soft": "pubsub 0 1mb 1"} {
		t.Run(name, func(t *testing.T) {
			server := testenv.Weir(t, "--client-output-buffer-limit", limit)
			slow, quick, publisher := resptest.Dial(t, server.Addr()), resptest.Dial(t, server.Addr()), resptest.Dial(t, server.Addr())
			slow.Expect("SUBSCRIBE c", "[subscribe c :1]")
			quick.Expect("SUBSCRIBE c", "[subscribe c :1]")
			message := strings.Repeat("x", 64<<10)
			for range 400 {
				publisher.Do("PUBLISH", "c", message)
				if got := quick.Receive(); len(got.Items) != 3 || got.Items[2].Text != message {
					t.Fatalf("the subscriber that keeps up got %.80s", got)
				}
			}
			publisher.Await("PUBLISH c more", ":1")
			publisher.Await("PUBSUB NUMSUB c", "[c :1]")
			publisher.Expect("INFO stats", `/\nclient_output_buffer_limit_disconnections:1\r/`)
			if log := server.Log(); !strings.Contains(log, slow.LocalAddr().String()) {
				t.Errorf("the log does not name the subscriber:\n%s", log)
			}
		})
	}
}
