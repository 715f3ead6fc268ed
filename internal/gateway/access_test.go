package gateway_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/coder/websocket"
	"github.com/golang-jwt/jwt/v5"

	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/httpaccess"
)

// serverScenarios change or measure the whole server.
var serverScenarios = []scenario{
	{"passwords", passwords},
	{"ACLs", acls},
	{"documented permissions", documentedPermissions},
	{"tokens", tokens},
	{"open server", openServer},
	{"shared reads", sharedReads},
	{"lost connections", lostConnections},
}

var dataRoutes = []string{
	"POST /v1/streams/s", "GET /v1/streams/s", "GET /v1/streams/s/events",
	"POST /v1/channels/c", "GET /v1/channels/c/events", "GET /v1/ws",
}

func (r *rig) everyRoute(want string, headers ...string) {
	r.Helper()
	for _, route := range dataRoutes {
		like(r, route+": "+r.call(route, `{"a":1}`, headers...), route+": "+want)
	}
}

func basic(user, password string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func (r *rig) token(scope gateway.Scope, life time.Duration) string {
	token, err := gateway.MintToken(secret, "tester", scope, life)
	must(r, err)
	return token
}

func foreignPages(r *rig) {
	r.everyRoute(failure(403, "forbidden_origin"), "Origin: https://app.example")
	r.everyRoute(failure(403, "forbidden_origin"), "Origin: null")
	r.everyRoute(failure(403, "forbidden_origin"), "Origin: http://127.0.0.1:1")
	r.everyRoute(failure(403, "forbidden_origin"), "Sec-Fetch-Site: cross-site")
	r.everyRoute(failure(403, "forbidden_host"), "Host: rebound.example", "Origin: http://rebound.example", basic("default", "any"))
	like(r, r.call("GET /metrics", "", "Host: rebound.example"), failure(403, "forbidden_host"))
	like(r, r.call("GET /healthz", "", "Host: balancer.example"), `200 {"status":"ok"}`)
	_, resp, err := websocket.Dial(r.Context(), r.url+"/v1/ws", &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {"https://app.example"}}})
	if err == nil || resp.StatusCode != http.StatusForbidden {
		r.Fatalf("a foreign page opened a WebSocket: %v", err)
	}
	like(r, r.do("EXISTS @s"), "0")
	like(r, r.call("GET /v1/streams/s", "", "Origin: "+r.url), "200 …")
	like(r, r.call("GET /", "", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"), "200 …")

	r.start("http-origins", "HTTPS://App.example:443/", "http-hosts", "Weir.example")
	preflight := r.send("OPTIONS /v1/streams/s", "", "Origin: https://app.example")
	like(r, preflight.Status+" "+preflight.Header.Get("Access-Control-Allow-Headers"), "204 No Content …Idempotency-Key…")
	stream := r.events("/v1/streams/s/events", "Origin: https://app.example", "Host: weir.example:8379")
	like(r, stream.Header.Get("Access-Control-Allow-Origin"), "https://app.example")
	r.everyRoute(failure(403, "forbidden_origin"), "Origin: https://app.example.org")
	like(r, r.call("GET /metrics", "", "Origin: https://app.example"), failure(403, "forbidden_origin"))
}

func (r *rig) await(line, want string, headers ...string) {
	r.Helper()
	eventually(r, line+" gives "+want, func() bool { return matches(r.call(line, "", headers...), want) })
}

func passwords(r *rig) {
	const get, refused = "GET /v1/streams/s", "401 …missing or wrong credentials…"
	like(r, r.call(get, ""), "200 …")
	r.do("CONFIG SET requirepass first")
	r.await(get, refused) // although the gateway's connection is still logged in
	for _, header := range []string{"X-None: 1", basic("default", "wrong"), basic("nobody", "first"), "Authorization: first", "Authorization: Bearer first"} {
		r.everyRoute(failure(401, "unauthorized"), header)
	}
	like(r, r.call("GET /readyz", ""), `200 {"status":"ok"}`)
	like(r, r.call(get, "", basic("", "first")), "200 …")
	like(r, r.call(get, "", basic("default", "first"), "Host: any.example"), "200 …")
	r.do("CONFIG SET requirepass second")
	r.await(get, refused, basic("default", "first"))
}

func acls(r *rig) {
	r.do("ACL SETUSER ann on >pw ~a* &a* +@stream +@pubsub", "ACL SETUSER reader on >pw %R~* +@read")
	ann, forbidden := basic("ann", "pw"), failure(403, "forbidden")
	// Another user's read of the same stream or channel is not shared.
	r.events("/v1/streams/s/events").expect(ready("0-0"))
	r.events("/v1/channels/c/events").expect(channelReady)
	for _, route := range dataRoutes[:5] {
		like(r, r.call(route, `{"a":1}`, ann), forbidden)
	}
	like(r, r.call("GET /v1/channels/*/events?pattern=true", "", ann), forbidden)
	like(r, r.call("POST /v1/streams/s", `[{"a":1},{"a":2}]`, basic("reader", "pw")), forbidden)
	like(r, r.call("POST /v1/streams/a", `{"a":1}`, ann, "Idempotency-Key: k"), forbidden)
	like(r, r.do("EXISTS @s @a"), "0")

	stream, channel := r.events("/v1/streams/a/events", ann), r.events("/v1/channels/a/events", ann)
	like(r, r.call("POST /v1/streams/a", `[{"a":1},{"a":2}]`, ann), `201 {"ids":["…-…","…-…"]}`)
	stream.expect(ready("0-0"), `… | data: {"a":"1"}`, `… | data: {"a":"2"}`)
	r.do("ACL SETUSER ann resetkeys resetchannels")
	stream.expect(closed("forbidden"), "EOF")
	channel.expect(channelReady, closed("forbidden"), "EOF")
}

// documentedPermissions checks that the rules in docs/http.md are enough.
func documentedPermissions(r *rig) {
	r.do("ACL SETUSER reader on >pw %R~log +@read",
		"ACL SETUSER writer on >pw ~log ~log:* +xadd +@scripting +@hash +@sortedset +pexpireat +time")
	r.add("log", 1, 5)
	r.do("XTRIM @log MAXLEN 3")
	like(r, r.call("GET /v1/streams/log?after=1-0&count=1", "", basic("reader", "pw")), `200 {"gap":{"reason":"trimmed"},…"cursor":"3-0"}`)
	like(r, r.call("POST /v1/streams/log", `{"a":1}`, basic("writer", "pw"), "Idempotency-Key: k"), "201 …")
	like(r, r.call("POST /v1/streams/other", `{"a":1}`, basic("writer", "pw")), failure(403, "forbidden"))
}

func tokens(r *rig) {
	r.do("ACL SETUSER web on >pw ~pub* ~inbox* &* +@all", "CONFIG SET requirepass x")
	r.login = httpaccess.Credentials{User: "web", Password: "pw"}
	r.start("http-token-secret", secret)
	token := r.token(gateway.Scope{
		Streams:  gateway.Grants{Read: []string{"pub:*", "private"}, Write: []string{"inbox"}},
		Channels: gateway.Grants{Read: []string{"room.?"}, Write: []string{"say"}},
	}, time.Hour)
	bearer, forbidden := "Authorization: Bearer "+token, failure(403, "forbidden")
	for line, want := range map[string]string{
		"GET /v1/streams/pub:1":                       "200 …",
		"POST /v1/streams/inbox":                      "201 …",
		"POST /v1/channels/say":                       "200 …",
		"POST /v1/streams/pub:1":                      forbidden,
		"GET /v1/streams/inbox":                       forbidden,
		"GET /v1/streams/inbox/events":                forbidden,
		"GET /v1/streams/private":                     forbidden, // in scope, but not the user's
		"POST /v1/channels/room.1":                    forbidden,
		"GET /v1/channels/say/events":                 forbidden,
		"GET /v1/channels/room.*/events?pattern=true": forbidden,
		"GET /metrics":                                "401 …",
	} {
		like(r, line+": "+r.call(line, `{"a":1}`, bearer), line+": "+want)
	}
	r.events("/v1/channels/room.%3F/events?pattern=true&access_token=" + token).expect(channelReady)
	ws := r.socket("?access_token=" + token)
	ws.ask(`{"op":"subscribe","ref":"a","channel":"room.1"}`, `{"type":"ready","ref":"a"}`)
	for _, request := range []string{
		`{"op":"subscribe","ref":"b","stream":"inbox"}`, `{"op":"subscribe","ref":"b","pattern":"room.*"}`,
		`{"op":"append","ref":"b","stream":"pub:1","fields":{"a":1}}`, `{"op":"publish","ref":"b","channel":"room.1","message":""}`,
	} {
		ws.ask(request, `{"type":"error","ref":"b","error":{"code":"forbidden",…}}`)
	}

	sign := func(method jwt.SigningMethod, key any, audience string, life time.Duration) string {
		claims := jwt.MapClaims{"aud": audience, "weir": map[string]map[string][]string{"streams": {"read": {"*"}}}}
		if life != 0 {
			claims["exp"] = time.Now().Add(life).Unix()
		}
		token, err := jwt.NewWithClaims(method, claims).SignedString(key)
		must(r, err)
		return r.call("GET /v1/streams/pub?access_token="+token, "")
	}
	hs256, key, refused := jwt.SigningMethodHS256, []byte(secret), failure(401, "unauthorized")
	like(r, sign(hs256, key, "weir", time.Hour), "200 …")
	like(r, sign(hs256, key, "weir", -time.Second), failure(401, "token_expired"))
	like(r, sign(hs256, key, "weir", 0), refused)
	like(r, sign(hs256, key, "weir", 48*time.Hour), refused)
	like(r, sign(hs256, key, "another", time.Hour), refused)
	like(r, sign(hs256, []byte("wrong"), "weir", time.Hour), refused)
	like(r, sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "weir", time.Hour), refused)
}

func tokenExpiry(r *rig) {
	r.start("http-token-secret", secret)
	query := "?access_token=" + r.token(gateway.Scope{Streams: gateway.Grants{Read: []string{"s"}}}, 4*time.Second)
	ws, stream := r.socket(query), r.events("/v1/streams/s/events"+query)
	like(r, r.call("GET /v1/streams/s"+query+"&after=0-0&wait=60s", ""), `200 {"entries":[],"cursor":"0-0"}`)
	stream.expect(ready("0-0"), closed("token_expired"), "EOF")
	ws.expect("closed 4401")
}

// openServer checks that the gateway does not pass on a server's lack of a password.
func openServer(r *rig) {
	for _, settings := range [][]string{{"http-token-secret", secret}, {"bind", "*"}} {
		r.start(settings...) // the rig listens on loopback, whatever bind says
		r.everyRoute(failure(401, "unauthorized"))
		r.everyRoute(failure(401, "unauthorized"), basic("default", "any"))
		like(r, r.call("GET /metrics", ""), "401 …")
	}
	r.start("bind", "*", "protected-mode", "no")
	like(r, r.call("GET /v1/streams/s", ""), "200 …")
}

func https(r *rig) {
	donor := httptest.NewTLSServer(nil) // for its certificate
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	must(r, err)
	file := filepath.Join(r.TempDir(), "pair.pem")
	must(r, os.WriteFile(file, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	settings := []string{"tls-port", "1", "tls-cert-file", file, "tls-key-file", file}
	roots := x509.NewCertPool()
	roots.AddCert(donor.Certificate())

	for n, proto := range []string{"HTTP/1.1", "HTTP/2.0"} {
		r.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: n == 1}
		r.start(append(settings, "tls-auth-clients", "no")...)
		stream := r.events("/v1/streams/s/events")
		like(r, stream.Proto, proto)
		r.add("s", n+1, n+1)
		stream.expect(ready(fmt.Sprint(n, "-0")))
		stream.expectEntries(n+1, n+1)
		r.socket("").ask(`{"op":"subscribe","ref":"a","channel":"c"}`, `{"type":"ready","ref":"a"}`)
		go r.gateway.Close()
		stream.expect(closed("shutting_down"), "EOF")
	}
	r.start(append(settings, "tls-ca-cert-file", file)...)
	if _, err := r.client.Get(r.url + "/healthz"); err == nil {
		r.Error("HTTPS admitted a client with no certificate, which the protocol port would refuse")
	}
}

// sharedReads counts the server's readers and subscribers.
func sharedReads(r *rig) {
	var streams []*events
	for range 50 {
		streams = append(streams, r.events("/v1/streams/s/events"))
		r.events("/v1/channels/c/events").expect(channelReady)
	}
	like(r, r.do("PUBSUB NUMSUB c"), "[c 1]")
	r.add("s", 1, 1)
	for _, stream := range streams {
		stream.expect(ready("0-0"))
		stream.expectEntries(1, 1)
	}
	eventually(r, "exactly one reader waits", func() bool { return matches(r.do("INFO clients"), "…blocked_clients:1\r…") })
	for n := range 100 {
		r.events(fmt.Sprintf("/v1/streams/s%d/events", n)).expect(ready("0-0"))
	}
	eventually(r, "101 streams share 16 readers", func() bool { return matches(r.do("INFO clients"), "…blocked_clients:16\r…") })
}

func lostConnections(r *rig) {
	stream, channel := r.events("/v1/streams/s/events"), r.events("/v1/channels/c/events")
	stream.expect(ready("0-0"))
	channel.expect(channelReady)
	r.do("CLIENT KILL TYPE pubsub", "CLIENT KILL TYPE normal", "XADD @s 1-0 n 1")
	stream.expectEntries(1, 1)
	channel.expect(`event: gap | data: {"reason":"disconnected"}`)
	r.do("PUBLISH c back")
	channel.expect(`data: {"channel":"c","message":"back"}`)
}
