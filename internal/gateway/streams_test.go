package gateway_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/gateway"
)

// dataScenarios use keys of their own, so they can share a server.
var dataScenarios = []scenario{
	{"append and read back", appendAndReadBack},
	{"idempotency", idempotency},
	{"bad input", badInput},
	{"resume", resume},
	{"trimmed", trimmed},
	{"recreated", recreated},
	{"long poll", longPoll},
	{"joining under traffic", joiningUnderTraffic},
	{"many streams", manyStreams},
	{"slow stream follower", slowStreamFollower},
	{"shutdown", shutdown},
	{"channels", channels},
	{"socket", socketRequests},
}

func appendAndReadBack(r *rig) {
	const path = "/v1/streams/a%2Fb:c%20%FF"
	like(r, r.call("POST "+path, `{"big":9007199254740993,"text":"x\n\nevent: gap\r\n"}`), `201 {"id":"…-…"}`)
	like(r, r.call("POST "+path, `[{"bytes":{"$base64":"/wA="}},{"tag":"a","x":1,"tag":"b"}]`), `201 {"ids":["…-…","…-…"]}`)
	entries, err := r.server.Do(r.Context(), r.command("XRANGE", "@a/b:c \xff", "-", "+")).AsXRangeSlices()
	must(r, err)
	like(r, fmt.Sprintf("%q", entries), `[…"9007199254740993"}…{"bytes" "\xff\x00"}…[{"tag" "a"} {"x" "1"} {"tag" "b"}]}]`)

	want := []string{
		`{"big":"9007199254740993","text":"x\n\nevent: gap\r\n"}`,
		`{"bytes":{"$base64":"/wA="}}`,
		`{"$pairs":[["tag","a"],["x","1"],["tag","b"]]}`,
	}
	stream := r.events(path + "/events?after=0")
	stream.expect(ready("0"))
	var list []string
	for i, fields := range want {
		stream.expect("id: " + entries[i].ID + " | data: " + fields)
		list = append(list, fmt.Sprintf(`{"id":%q,"fields":%s}`, entries[i].ID, fields))
	}
	like(r, r.call("GET "+path+"?after=0", ""), fmt.Sprintf(`200 {"entries":[%s],"cursor":%q}`, strings.Join(list, ","), entries[2].ID))
}

func idempotency(r *rig) {
	const post, body = "POST /v1/streams/once", `[{"a":1},{"a":2}]`
	replies := make([]string, 8)
	var wg sync.WaitGroup
	for i := range replies {
		wg.Go(func() { replies[i] = r.call(post, body, "Idempotency-Key: k") })
	}
	wg.Wait()
	like(r, replies[0], `201 {"ids":["…","…"]}`)
	r.start() // nothing is kept in the gateway
	for _, reply := range append(replies, r.call(post, body, "Idempotency-Key: k")) {
		like(r, reply, replies[0])
	}
	like(r, r.send(post, body, "Idempotency-Key: k").Header.Get("Idempotent-Replayed"), "true")
	for range 2 {
		like(r, r.call(post, `[{"a":1},{"a":3}]`, "Idempotency-Key: k"), failure(422, "idempotency_key_reused"))
	}
	like(r, r.do("XLEN @once"), "2")
	like(r, r.send(post, body, "Idempotency-Key: other").Header.Get("Idempotent-Replayed"), "")
	like(r, r.do("XLEN @once"), "4")

	// A failed request does not use its key up.
	r.do("SET @later x")
	like(r, r.call("POST /v1/streams/later", body, "Idempotency-Key: k"), failure(409, "wrong_type"))
	r.do("DEL @later")
	like(r, r.call("POST /v1/streams/later", body, "Idempotency-Key: k"), `201 …`)
	like(r, r.do("XLEN @later"), "2")
}

func badInput(r *rig) {
	r.do("SET @text x")
	bad := failure(400, "bad_request")
	for _, c := range []struct{ line, body, header, want string }{
		{"POST /v1/streams/bad", `[{"a":1},{}]`, "", bad},
		{"POST /v1/streams/bad", `a=1`, "", bad},
		{"POST /v1/streams/bad?maxlen=5", `{"a":1}`, "", bad},
		{"POST /v1/streams/bad", `{"a":1}`, "Idempotency-Key: ", bad},
		{"POST /v1/streams/bad", `{"a":1}`, "Idempotency-Key: " + strings.Repeat("k", 256), bad},
		{"POST /v1/streams/bad", `{"a":1}`, "Content-Encoding: gzip", failure(415, "bad_request")},
		{"POST /v1/streams/bad", `{"a":"` + strings.Repeat("x", 1<<20) + `"}`, "", failure(413, "too_large")},
		{"POST /v1/streams/" + strings.Repeat("k", 5000), `{"a":1}`, "", bad},
		{"POST /v1/streams/text", `{"a":1}`, "", failure(409, "wrong_type")},
		{"POST /v1/streams/text", `[{"a":1},{"a":2}]`, "", failure(409, "wrong_type")},
		{"POST /v1/channels/c", "x", "Idempotency-Key: k", bad},
		{"GET /v1/streams/text/events", "", "", failure(409, "wrong_type")},
		{"GET /v1/streams/bad/events", "", "Last-Event-ID: yesterday", bad},
		{"GET /v1/streams/bad?after=", "", "", bad},
		{"GET /v1/streams/bad?after=1&after=2", "", "", bad},
		{"GET /v1/streams/bad?after=0&wait=30", "", "", bad},
		{"GET /v1/streams/bad?after=0&wait=2m", "", "", bad},
		{"GET /v1/streams/bad?after=0&count=0", "", "", bad},
		{"GET /v1/channels/c/events?pattern=a*", "", "", bad},
		{"GET /v1/streams/a/b", "", "", failure(404, "not_found")},
		{"DELETE /v1/streams/bad", "", "", failure(405, "method_not_allowed")},
		{"GET /v1/ws", "", "", failure(426, "bad_request")},
	} {
		var headers []string
		if c.header != "" {
			headers = append(headers, c.header)
		}
		like(r, c.line+": "+r.call(c.line, c.body, headers...), c.line+": "+c.want)
	}
	like(r, r.do("EXISTS @bad"), "0")
}

// slowRequest checks that a request has limited time to arrive, and that the
// limit does not cut short one that has arrived.
func slowRequest(r *rig) {
	r.requestTimeout = 3 * time.Second
	r.start()
	stall := func(text string) net.Conn {
		conn, err := net.Dial("tcp", strings.TrimPrefix(r.url, "http://"))
		must(r, err)
		r.Cleanup(func() { conn.Close() })
		must(r, conn.SetDeadline(time.Now().Add(patience)))
		_, err = io.WriteString(conn, text)
		must(r, err)
		return conn
	}
	const head = "POST /v1/streams/stalled HTTP/1.1\r\nHost: localhost\r\n"
	inHeaders, inBody := stall(head), stall(head+"Content-Length: 100\r\n\r\n"+`{"a":1}`)
	wait, began := r.requestTimeout+200*time.Millisecond, time.Now()
	like(r, r.call("GET /v1/streams/stalled?after=0&wait="+wait.String(), ""), `200 {"entries":[],"cursor":"…"}`)
	if time.Since(began) < wait {
		r.Errorf("the poll ended before its wait of %v", wait)
	}
	_, err := io.ReadAll(inHeaders)
	must(r, err)
	reply, err := io.ReadAll(inBody)
	must(r, err)
	like(r, string(reply), "HTTP/1.1 400 …did not arrive whole…")
	like(r, r.do("EXISTS @stalled"), "0")
}

func resume(r *rig) {
	const path = "/v1/streams/resume/events"
	stream := r.events(path)
	stream.expect(ready("0-0"))
	like(r, stream.Header.Get("X-Accel-Buffering")+", "+stream.Header.Get("Cache-Control"), "no, no-store, no-transform")
	heartbeat, err := stream.lines.ReadString('\n')
	must(r, err)
	like(r, heartbeat, ":\n")
	r.add("resume", 1, 3)
	stream.expectEntries(1, 3)
	r.events(path).expect(ready("3-0"))

	r.add("resume", 4, 3000)
	r.start()
	stream = r.events(path+"?after=1-0", "Last-Event-ID: 3-0")
	stream.expect(ready("3-0"))
	r.add("resume", 3001, 3010)
	stream.expectEntries(4, 3010)

	// A bare number is a time, and promises nothing about the past.
	stream = r.events(path + "?after=4000")
	r.add("resume", 3999, 4001)
	stream.expect(ready("4000"))
	stream.expectEntries(4001, 4001)
}

func trimmed(r *rig) {
	const path = "/v1/streams/trimmed"
	r.add("trimmed", 1, 10)
	r.do("XTRIM @trimmed MAXLEN 3")
	stream := r.events(path + "/events?after=2-0")
	stream.expect(ready("2-0"), gap("2-0", "trimmed"))
	stream.expectEntries(8, 10)
	like(r, r.call("GET "+path+"?after=0-0&count=1", ""), `200 {"gap":{"reason":"trimmed"},"entries":[{"id":"8-0",…}],"cursor":"8-0"}`)
	like(r, r.call("GET "+path+"?after=8-0&count=1", ""), `200 {"entries":[{"id":"9-0",…}],"cursor":"9-0"}`)
	like(r, r.call("GET "+path+"?after=0&count=1", ""), `200 {"entries":[{"id":"8-0",…}],"cursor":"8-0"}`)

	// Trimming only what a live follower has had is no gap.
	for n := 11; n <= 15; n++ {
		r.do(fmt.Sprintf("XADD @trimmed MAXLEN 1 %d-0 n %[1]d", n))
		stream.expectEntries(n, n)
	}
	r.do("MULTI", "XADD @trimmed 16-0 n 16", "XADD @trimmed MAXLEN 1 17-0 n 17", "EXEC")
	stream.expect(gap("15-0", "trimmed"))
	stream.expectEntries(17, 17)
	r.do("MULTI", "XADD @trimmed 18-0 n 18", "XTRIM @trimmed MAXLEN 0", "EXEC")
	stream.expect(gap("18-0", "trimmed"))
	r.add("trimmed", 19, 19)
	stream.expectEntries(19, 19)
}

func recreated(r *rig) {
	const path = "/v1/streams/recreated"
	stream := r.events(path + "/events")
	r.add("recreated", 11, 13)
	stream.expect(ready("0-0"))
	stream.expectEntries(11, 13)

	// With lower IDs, which do not wake a blocked read. A newcomer must not get the old entries.
	r.do("MULTI", "DEL @recreated", "XADD @recreated 1-0 n 1", "EXEC")
	like(r, r.call("GET "+path+"?after=0", ""), `200 {"entries":[{"id":"1-0","fields":{"n":"1"}}],"cursor":"1-0"}`)
	like(r, r.call("GET "+path+"?after=13-0", ""), `200 {"gap":{"reason":"recreated"},"entries":[],"cursor":"0-0"}`)
	stream.expect(gap("0-0", "recreated"))
	stream.expectEntries(1, 1)

	r.do("MULTI", "DEL @recreated", "XADD @recreated 20-0 n 20", "EXEC")
	stream.expect(gap("0-0", "recreated"))
	stream.expectEntries(20, 20)
	r.events(path+"/events?after=1-0").expect(ready("1-0"), gap("0-0", "recreated"), "id: 20-0 …")

	r.do("DEL @recreated")
	stream.expect(gap("0-0", "recreated"))
	r.do("SET @recreated x")
	stream.expect(closed("wrong_type"), "EOF")
}

func longPoll(r *rig) {
	const get = "GET /v1/streams/poll"
	r.add("poll", 1, 1)
	like(r, r.call(get+"?wait=60s", ""), `200 {"entries":[],"cursor":"1-0"}`)
	like(r, r.call(get+"?after=1-0&wait=10ms", ""), `200 {"entries":[],"cursor":"1-0"}`)
	r.awaitFollowers(0)
	reply := make(chan string)
	go func() { reply <- r.call(get+"?after=1-0&wait=60s&count=2", "") }()
	r.awaitFollowers(1)
	r.do("MULTI", "XADD @poll 2-0 n 2", "XADD @poll 3-0 n 3", "XADD @poll 4-0 n 4", "EXEC")
	like(r, <-reply, `200 {"entries":[{"id":"2-0","fields":{"n":"2"}},{"id":"3-0","fields":{"n":"3"}}],"cursor":"3-0"}`)
	like(r, r.call(get+"?after=3-0", ""), `200 {"entries":[{"id":"4-0","fields":{"n":"4"}}],"cursor":"4-0"}`)
	for n := 5; n < 50; n++ { // a caller reads what it has just written, with no wait
		r.add("poll", n, n)
		like(r, r.call(fmt.Sprintf("%s?after=%d-0", get, n-1), ""), fmt.Sprintf(`200 {"entries":[{…}],"cursor":"%d-0"}`, n))
	}
}

func (r *rig) awaitFollowers(n int) {
	r.Helper()
	eventually(r, fmt.Sprint(n, " follow"), func() bool { followers, _, _ := r.gateway.Usage(); return followers == n })
}

// joiningUnderTraffic starts followers, from now and from the past, between writes.
func joiningUnderTraffic(r *rig) {
	const rounds, each = 30, 40
	var streams []*events
	for round := range rounds {
		var wg sync.WaitGroup
		wg.Go(func() { r.add("busy", round*each+1, (round+1)*each) })
		streams = append(streams,
			r.events("/v1/streams/busy/events"),
			r.events(fmt.Sprintf("/v1/streams/busy/events?after=%d-0", max(0, round*each-round))))
		wg.Wait()
	}
	for _, stream := range streams {
		var start int
		_, err := fmt.Sscanf(stream.next(), "event: ready | id: %d-0", &start)
		must(r, err)
		stream.expectEntries(start+1, rounds*each)
		stream.Body.Close()
	}
	eventually(r, "nothing is held for followers that have left", func() bool {
		followers, hubs, bytes := r.gateway.Usage()
		return followers == 0 && hubs == 0 && bytes == 0
	})
}

// manyStreams follows enough streams that they share reads, and spoils one.
func manyStreams(r *rig) {
	streams := make([]*events, 40)
	for i := range streams {
		key := fmt.Sprint("user:", i)
		streams[i] = r.events("/v1/streams/" + key + "/events")
		r.add(key, 1, 1)
		streams[i].expect(ready("0-0"))
		streams[i].expectEntries(1, 1)
	}
	r.do("SET @user:0 x")
	streams[0].expect(closed("wrong_type"))
	for i, stream := range streams[1:] {
		r.add(fmt.Sprint("user:", i+1), 2, 2)
		stream.expectEntries(2, 2)
	}
}

// flood is more than a window and the sockets' buffers hold together.
const floodCount, floodBytes = 400, 64 << 10

func slowStreamFollower(r *rig) {
	slow, quick := r.events("/v1/streams/flood/events"), r.events("/v1/streams/flood/events")
	slow.expect(ready("0-0"))
	quick.expect(ready("0-0"))
	payload := strings.Repeat("x", floodBytes)
	event := func(n int) string { return fmt.Sprintf(`id: %d-0 | data: {"p":"%s"}`, n, payload) }
	for n := 1; n <= floodCount; n++ {
		must(r, r.server.Do(r.Context(), r.command("XADD", "@flood", fmt.Sprint(n, "-0"), "p", payload)).Error())
		quick.expect(event(n))
	}
	if _, _, bytes := r.gateway.Usage(); bytes > gateway.MaxWindowBytes {
		r.Errorf("the window holds %d bytes", bytes)
	}
	for n := 1; n <= floodCount; n++ {
		slow.expect(event(n))
	}
}

func shutdown(r *rig) {
	stream, ws := r.events("/v1/streams/bye/events"), r.socket("")
	reply := make(chan string)
	go func() { reply <- r.call("GET /v1/streams/bye?after=0-0&wait=60s", "") }()
	r.awaitFollowers(2)
	go r.gateway.Close()
	ws.expect("closed 1012")
	stream.expect(ready("0-0"), closed("shutting_down"), "EOF")
	if got := <-reply; !matches(got, failure(503, "shutting_down")) { // the poll had not yet begun to wait
		like(r, got, `200 {"entries":[],"cursor":"0-0"}`)
	}
}

func channels(r *rig) {
	plain, matched := r.events("/v1/channels/news%2Fuk/events"), r.events("/v1/channels/news*/events?pattern=true")
	plain.expect(channelReady)
	matched.expect(channelReady)
	for body, message := range map[string]string{"two\n\nlines": `"two\n\nlines"`, "\xff": `{"$base64":"/w=="}`, "": `""`} {
		like(r, r.call("POST /v1/channels/news%2Fuk", body), `200 {"receivers":…}`)
		plain.expect(`data: {"channel":"news/uk","message":` + message + "}")
		matched.expect(`data: {"channel":"news/uk","message":` + message + "}")
	}
	plain.Body.Close()
	r.awaitFollowers(1)
	r.do("PUBLISH news.fr salut")
	matched.expect(`data: {"channel":"news.fr","message":"salut"}`)

	r.events("/v1/channels/news%2Fuk/events", "Last-Event-ID: live").expect(channelReady, `event: gap | data: {"reason":"disconnected"}`)
}

func slowChannelFollower(r *rig) {
	slow, quick := r.events("/v1/channels/flood/events"), r.events("/v1/channels/flood/events")
	slow.expect(channelReady)
	quick.expect(channelReady)
	payload := strings.Repeat("x", floodBytes)
	message := func(n int) string { return fmt.Sprintf(`data: {"channel":"flood","message":"%d%s"}`, n, payload) }
	for n := range floodCount {
		must(r, r.server.Do(r.Context(), r.command("PUBLISH", "flood", strconv.Itoa(n)+payload)).Error())
		quick.expect(message(n))
	}
	// Every message is either delivered or counted as missed.
	gaps := 0
	for n := 0; n < floodCount; {
		event := slow.next()
		if data, ok := strings.CutPrefix(event, "event: gap | data: "); ok {
			var gap struct{ Missed int }
			must(r, json.Unmarshal([]byte(data), &gap))
			like(r, data, `{"reason":"slow","missed":…}`)
			n, gaps = n+gap.Missed, gaps+1
			continue
		}
		like(r, event, message(n))
		n++
	}
	if gaps == 0 {
		r.Error("the slow follower was never left behind")
	}
}

func socketRequests(r *rig) {
	r.add("ws", 1, 3)
	r.do("XTRIM @ws MAXLEN 1")
	ws := r.socket("")
	ws.ask(`{"op":"subscribe","ref":"s","stream":"ws","after":"1-0"}`,
		`{"type":"ready","ref":"s","cursor":"1-0"}`,
		`{"type":"gap","ref":"s","gap":{"reason":"trimmed"},"cursor":"1-0"}`,
		`{"type":"entries","ref":"s","entries":[{"id":"3-0","fields":{"n":"3"}}],"cursor":"3-0"}`)
	ws.ask(`{"op":"subscribe","ref":"p","pattern":"ws.*"}`, `{"type":"ready","ref":"p"}`)

	writer := r.socket("")
	writer.ask(`{"op":"publish","ref":"1","channel":"ws.a","message":{"$base64":"/w=="}}`, `{"type":"ok","ref":"1","receivers":…}`)
	ws.expect(`{"type":"messages","ref":"p","messages":[{"channel":"ws.a","message":{"$base64":"/w=="}}]}`)
	const add = `{"op":"append","ref":"2","stream":"ws","fields":{"n":18446744073709551616},"idempotencyKey":"k"}`
	writer.ask(add, `{"type":"ok","ref":"2","id":"…"}`)
	writer.ask(add, `{"type":"ok","ref":"2","replayed":true,"id":"…"}`)
	ws.expect(`{"type":"entries","ref":"s","entries":[{"id":"…","fields":{"n":"18446744073709551616"}}],"cursor":"…"}`)

	ws.ask(`{"op":"unsubscribe","ref":"s"}`, `{"type":"ok","ref":"s"}`)
	ws.ask(`{"op":"append","ref":"3","stream":"ws","fields":[{"a":1},{"a":2}]}`, `{"type":"ok","ref":"3","ids":["…","…"]}`)
	ws.ask(`{"op":"subscribe","ref":"s","channel":"ws"}`, `{"type":"ready","ref":"s"}`)
	for _, request := range []string{
		`nonsense`, `null`, `{"op":"dance"}`, `{"op":"subscribe","stream":"ws"}`, `{"op":"unsubscribe","ref":"none"}`,
		`{"op":"subscribe","ref":"s","stream":"ws"}`, `{"op":"subscribe","ref":"x","stream":""}`,
		`{"op":"subscribe","ref":"x","stream":"ws","after":""}`, `{"op":"subscribe","ref":"x","stream":"ws","afer":"1-0"}`,
		`{"op":"subscribe","ref":"x","channel":"ws","after":"1-0"}`, `{"op":"append","stream":"ws","fields":{}}`,
	} {
		ws.ask(request, `{"type":"error","ref":"…","error":{"code":"bad_request","message":"…"}}`)
	}
	like(r, r.do("XLEN @ws"), "4")
	must(r, ws.conn.CloseNow())
	r.awaitFollowers(0)
}

func socketLimits(r *rig) {
	ws := r.socket("")
	subscribe := func(n int) string { return fmt.Sprintf(`{"op":"subscribe","ref":"%d","channel":"limits"}`, n) }
	for n := range 256 {
		ws.ask(subscribe(n), fmt.Sprintf(`{"type":"ready","ref":"%d"}`, n))
	}
	ws.ask(subscribe(256), `{"type":"error","ref":"256","error":{"code":"too_many_subscriptions",…}}`)
	ws.ask(`{"op":"unsubscribe","ref":"0"}`, `{"type":"ok","ref":"0"}`)
	ws.ask(subscribe(256), `{"type":"ready","ref":"256"}`)
	ws.ask(strings.Repeat(" ", 1<<20+1), "closed 1009")
}
