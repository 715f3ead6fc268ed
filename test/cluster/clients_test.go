package cluster

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
)

func TestClients(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){
		"forwarding": testForwarding, "HTTP": testHTTP, "reports": testReports, "no majority": testNoMajority,
		"secret": testSecret, "TLS": testTLS, "follower limit": testFollowerLimit,
	})
}

func testForwarding(t *testing.T) {
	leader, follower := newMembers(t).start().settle()
	direct, c := leader.dial(), follower.dial()
	c.Expect("XADD s 1 f v", "1-0")
	direct.Expect("XLEN s", ":1")
	c.Expect("CLIENT INFO", "/addr="+c.LocalAddr().String()+"/")

	c.Send("XREAD", "BLOCK", "0", "STREAMS", "s", "1")
	direct.Expect("XADD s 2 f v", "2-0")
	if got := c.Receive().String(); !strings.Contains(got, "2-0") {
		t.Errorf("a blocked read got %s", got)
	}

	large := strings.Repeat("x", 5<<20)
	if c.Do("SET", "large", large); c.Do("GET", "large").Text != large {
		t.Error("a large value came back changed")
	}

	c.Expect("SUBSCRIBE news", "[subscribe news :1]")
	follower.dial().Expect("PUBLISH news hello", ":1")
	if got := c.Receive().String(); got != "[message news hello]" {
		t.Errorf("a subscriber got %s", got)
	}
	must(t, c.Close())
	direct.Await("PUBSUB NUMSUB news", "[news :0]")

	// As with `nc`, replies still come after the client has closed its half.
	half := follower.dial()
	half.Send("INCR", "n")
	must(t, half.Conn.(*net.TCPConn).CloseWrite())
	if got := half.Receive().String(); got != ":1" {
		t.Errorf("a half-closed client got %s", got)
	}
}

func request(t *testing.T, method, url, body string) *http.Response {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must(t, err)
	response, err := http.DefaultClient.Do(r)
	must(t, err)
	t.Cleanup(func() { response.Body.Close() })
	return response
}

func answer(t *testing.T, method, url, body string) string {
	t.Helper()
	response := request(t, method, url, body)
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

func testHTTP(t *testing.T) {
	all := newMembers(t, "http-port", "auto").start()
	leader, follower := all.settle()
	url := follower.HTTPURL()
	if got := answer(t, "POST", url+"/v1/streams/s", `{"item":"tea"}`); got[0] != '2' {
		t.Fatal(got)
	}
	events := bufio.NewScanner(request(t, "GET", url+"/v1/streams/s/events?after=0", "").Body)
	see := func(text string) {
		for !strings.Contains(events.Text(), text) {
			if !events.Scan() {
				t.Fatalf("the events ended before %q: %v", text, events.Err())
			}
		}
	}
	see("tea")

	// The same response goes on under the next leader.
	leader.stop()
	testenv.AwaitLeader(t, follower.Addr(), 2)
	follower.dial().Expect("XADD s * item coffee", "?")
	see("coffee")
	down := fmt.Sprintf(`weir_member_up{node="%s"} 0`, leader.settings["node-id"])
	eventually(t, down, func() bool { return strings.Contains(answer(t, "GET", url+"/metrics", ""), down) })
}

func testReports(t *testing.T) {
	leader, follower := newMembers(t).start().settle()
	c := follower.dial()
	c.Expect("SET k 1", "+OK")
	c.Expect("WAIT 2 0", ":2")
	c.Expect("WAITAOF 1 2 0", "[:1 :2]")
	c.Expect("WAIT 3 10", ":2")
	eventually(t, "ROLE shows both followers level with the leader", func() bool {
		role := c.Expect("ROLE", "[master :? [[127.0.0.1 ? ?] [127.0.0.1 ? ?]]]").Items
		return role[2].Items[0].Items[2].Text == role[1].Text && role[2].Items[1].Items[2].Text == role[1].Text
	})
	c.Expect("INFO replication", "/connected_slaves:2/")
	c.Expect("SENTINEL GET-MASTER-ADDR-BY-NAME mymaster", "["+strings.Replace(leader.Addr(), ":", " ", 1)+"]")
	c.Expect("SENTINEL MASTER other", "/^-ERR No such master/")
	c.Expect("CONFIG SET requirepass x", "/would stay open/")

	follower.stop()
	c = leader.dial()
	c.Expect("SET k 2", "+OK")
	c.Expect("WAIT 2 10", ":1")
	c.Await("ROLE", "[master :? [?]]")
	c.Expect("INFO replication", "/connected_slaves:1/")
	c.Send("WAITAOF", "1", "2", "0")
	follower.start()
	if got := c.Receive().String(); got != "[:1 :2]" {
		t.Errorf("WAITAOF, once the member was back, got %s", got)
	}
}

func testNoMajority(t *testing.T) {
	all := newMembers(t, "http-port", "auto", "election-timeout", "1500").start()
	leader, _ := all.settle()
	c := leader.dial()
	c.Expect("SET k 1", "+OK")
	for _, m := range all {
		if m != leader {
			m.stop()
		}
	}
	c.Expect("GET k", "(closed)")
	leader.dial().Expect("GET k", "/^-CLUSTERDOWN .*needs a majority.*cannot reach nodes/")
	if _, err := dial.Open(leader.URL()); err == nil || !strings.Contains(err.Error(), "needs a majority") {
		t.Errorf("valkey-go reported %v", err)
	}
	stock := redis.NewClient(&redis.Options{Addr: leader.Addr(), MaxRetries: -1, ReadTimeout: time.Minute})
	defer stock.Close()
	if err := stock.Get(t.Context(), "k").Err(); err == nil || !strings.Contains(err.Error(), "needs a majority") {
		t.Errorf("go-redis reported %v", err)
	}
	leader.dial().Expect("SET k "+strings.Repeat("x", 100_000), "/^-CLUSTERDOWN/")
	if got := answer(t, "POST", leader.HTTPURL()+"/v1/streams/s", `{"a":"b"}`); !strings.HasPrefix(got, "503") || !strings.Contains(got, "needs a majority") {
		t.Errorf("HTTP answered %s", got)
	}
}

func testSecret(t *testing.T) {
	all := newMembers(t, "requirepass", "right").start()
	leader, follower := all.settle("AUTH right")
	c := follower.dial()
	c.Expect("GET k", "/^-NOAUTH/")
	c.Expect("AUTH right", "+OK")
	c.Expect("SET k 1", "+OK")

	follower.stop()
	follower.settings["masterauth"] = "wrong"
	follower.settings["election-timeout"] = "500" // so that it soon gives up on a leader
	follower.start().awaitLog("do not have the same masterauth")
	follower.dial().Expect("AUTH right", "/^-CLUSTERDOWN/")
	testenv.AwaitLeader(t, leader.Addr(), 2, "AUTH right")
}

func testTLS(t *testing.T) {
	id, stranger := testenv.NewIdentity(t, t.TempDir()), testenv.NewIdentity(t, t.TempDir())
	all := newMembers(t, "tls-replication", "yes", "tls-cert-file", id.CertFile, "tls-key-file", id.KeyFile, "tls-ca-cert-file", id.CertFile)
	for _, m := range all {
		m.settings["tls-port"] = strconv.Itoa(testenv.FreePort(t))
	}
	leader, follower := all.start().settle()
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{id.Certificate}}
	config.RootCAs.AddCert(id.Leaf)
	conn, err := tls.Dial("tcp", "127.0.0.1:"+follower.settings["tls-port"], config)
	must(t, err)
	c := resptest.Wrap(t, conn)
	c.Expect("SET k 1", "+OK")
	c.Expect("WAIT 2 0", ":2")

	follower.stop()
	follower.settings["tls-cert-file"], follower.settings["tls-key-file"] = stranger.CertFile, stranger.KeyFile
	follower.settings["election-timeout"] = "500"
	follower.start().awaitLog("certificate")
	testenv.AwaitLeader(t, leader.Addr(), 2)
	follower.dial().Expect("GET k", "/^-CLUSTERDOWN/")
}

func testFollowerLimit(t *testing.T) {
	leader, follower := newMembers(t).start().settle()
	follower.stop()
	follower.settings["maxclients"] = "1"
	c, direct := follower.start().dial(), leader.dial()
	c.Expect("SUBSCRIBE news", "[subscribe news :1]")
	follower.dial().Expect("PING", "-ERR max number of clients reached")
	follower.stop()
	if got := c.Receive(); got.Kind != resptest.Closed {
		t.Errorf("a subscriber got %s", got)
	}
	direct.Await("PUBSUB NUMSUB news", "[news :0]")
}
