package gateway_test

import (
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/weirtest"
)

// httpScenarios do not depend on which server is behind the gateway.
var httpScenarios = []scenario{
	{"token expiry", tokenExpiry},
	{"slow request", slowRequest},
	{"slow channel follower", slowChannelFollower},
	{"socket limits", socketLimits},
	{"foreign pages", foreignPages},
	{"HTTPS", https},
}

func TestWeir(t *testing.T) {
	t.Parallel()
	runScenarios(t, startWeir, slices.Concat(httpScenarios, dataScenarios, serverScenarios)...)
}

// TestBrokersOwnPort runs what the in-process connection could change.
func TestBrokersOwnPort(t *testing.T) {
	t.Parallel()
	own := func(settings ...string) *rig {
		broker := weirtest.Start(t, append(settings, "http-port", "auto")...)
		r := newRig(t, broker.URL())
		r.url = broker.HTTPURL()
		return r
	}
	r := own()
	appendAndReadBack(r)
	documentedPermissions(r)
	lostConnections(own())
	large := strings.Repeat(`{"a":"`+strings.Repeat("x", 1000)+`"},`, 999)
	like(t, r.call("POST /v1/streams/large", "["+large+`{"a":1}]`), "201 …")
	like(t, r.do("XLEN @large"), "1000")

	r = own("http-token-secret", secret)
	get := "GET /v1/streams/s?access_token=" + r.token(gateway.Scope{Streams: gateway.Grants{Read: []string{"s"}}}, time.Hour)
	like(t, r.call(get, ""), "200 …")
	r.do("CONFIG SET requirepass changed")
	r.await("GET /v1/streams/s", "401 …missing or wrong credentials\"}}")
	like(t, r.call(get, ""), "200 …")
}

func TestAShutdownIsNotBlamedOnTheServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, startWeir(t))
	like(t, r.gateway.FollowWhileClosing(r.server, "s"), "shutting_down")
}

func TestPortInUse(t *testing.T) {
	t.Parallel()
	like(t, weirtest.Start(t).HTTPURL(), "")
	const autoOffset = 2000
	port := testenv.FreePortWith(t, autoOffset)
	l, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port+autoOffset))
	must(t, err)
	defer l.Close()
	like(t, weirtest.Start(t, "port", strconv.Itoa(port), "http-port", "auto").HTTPURL(), "")
	_, err = weir.Open(weir.Options{Dir: t.TempDir(), Settings: map[string]string{"http-port": strconv.Itoa(port)}})
	if err == nil || !strings.Contains(err.Error(), "http-port") {
		t.Errorf("an http-port that is in use: %v", err)
	}
}
