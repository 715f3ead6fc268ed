//go:build linux

package main

import (
	"math"
	"net"
	"strings"
	"testing"
)

// replying returns a connection to a peer that answers one request a few bytes at a time.
func replying(t *testing.T, reply string) *conn {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		peer, err := l.Accept()
		if err != nil {
			return
		}
		defer peer.Close()
		_, _ = peer.Read(make([]byte, 1024))
		for ; reply != ""; reply = reply[min(3, len(reply)):] {
			_, _ = peer.Write([]byte(reply[:min(3, len(reply))]))
		}
	}()
	c := dial(l.Addr().String())
	t.Cleanup(c.close)
	return c
}

func TestReaderScansEntries(t *testing.T) {
	payload := strings.Repeat("\r\n", payloadBytes/2)
	entry := func(id string) string {
		return string(appendCommand(appendBulk([]byte("*2\r\n"), id), "type", "order.shipped", "payload", payload))
	}
	r := newReader(replying(t, "*1\r\n*2\r\n$1\r\ns\r\n*2\r\n"+entry("9-9")+entry("1800000000000-10")), "s", false)
	var got string
	err := catch(func() { verify("entries", r.next(func(p []byte) { got += string(p) }), 2) })
	if err != nil || got != payload+payload || string(r.last) != "1800000000000-10" {
		t.Fatalf("payloads %q, last ID %s, error %v", got, r.last, err)
	}
}

func TestBadRepliesFailTheSample(t *testing.T) {
	for reply, want := range map[string]string{"-OOM no room\r\n": "OOM no room", "$10\r\ncut": "EOF"} {
		c := replying(t, reply)
		if err := catch(func() { c.do("PING") }); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("reply %q: error %v, want %q", reply, err, want)
		}
	}
}

func TestMedianHidesNoFailure(t *testing.T) {
	m := median([]sample{{9, 1}, {1, missing}, {2, 3}})
	if m[0] != 2 || !math.IsNaN(m[1]) {
		t.Fatalf("median = %v, want 2 and NaN", m)
	}
}
