//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"
)

var jetStreamRows = []row{
	{name: "jetstream-always", title: "Publish, 16 × 64, each acknowledged; `sync_interval: always`", run: publishToJetStream, setUp: jetStream("always")},
	{name: "jetstream-default", title: "The same, with its default of a sync every two minutes", run: publishToJetStream, setUp: jetStream("2m")},
}

func jetStream(syncInterval string) func(options, *server, string) {
	return func(opt options, first *server, row string) {
		all, peers := addMembers(opt, first, row)
		for i, s := range all {
			config := fmt.Sprintf("server_name: n%d\njetstream { store_dir: %q, sync_interval: %q }\ncluster { name: bench, listen: %q, routes: [\"nats://%s\"] }\n",
				i, s.dir, syncInterval, peers[i], strings.Join(peers, `", "nats://`))
			check(os.WriteFile(s.dir+".conf", []byte(config), 0o600))
			s.argv = append(s.argv, "--config", s.dir+".conf")
		}
	}
}

// natsLine returns the next line of the NATS protocol, without its end.
func (c *conn) natsLine() []byte {
	for {
		if end := bytes.IndexByte(c.buf[c.r:c.w], '\n'); end > 0 {
			return c.take(end + 1)[:end-1]
		}
		c.fill(c.w - c.r + 1)
	}
}

// natsMessage returns the payload of the next message.
func (c *conn) natsMessage() []byte {
	for {
		switch line := c.natsLine(); {
		case bytes.HasPrefix(line, []byte("MSG ")):
			size := atoi(line[bytes.LastIndexByte(line, ' ')+1:])
			return c.take(size + 2)[:size]
		case string(line) == "PING":
			c.write([]byte("PONG\r\n"))
		case bytes.HasPrefix(line, []byte("-ERR")):
			failf("NATS replied %s", line)
		}
	}
}

// natsLogin subscribes to the connection's own inbox, and returns its name.
func (c *conn) natsLogin() (inbox string) {
	inbox = fmt.Sprint("i", rand.Uint32())
	c.natsLine() // INFO
	c.write(fmt.Appendf(nil, "CONNECT {\"verbose\":false}\r\nSUB %s 1\r\n", inbox))
	return inbox
}

func appendPublish(b []byte, subject, inbox string, payload []byte) []byte {
	b = append(append(append(append(b, "PUB "...), subject...), ' '), inbox...)
	return append(append(appendHeader(b, ' ', len(payload)), payload...), '\r', '\n')
}

type streamInfo struct {
	State   struct{ Messages int }
	Cluster struct {
		Leader   string
		Replicas []struct{ Current bool }
	}
}

// askJetStream repeats a request until the stream in its reply has a leader and
// two current replicas. Requests go unanswered while the cluster forms.
func (t *trial) askJetStream(verb, body string) (info streamInfo) {
	t.await(50*time.Millisecond, func() bool {
		info = streamInfo{}
		err := catch(func() {
			c := dial(t.server.addr)
			defer c.close()
			check(c.tcp.SetDeadline(time.Now().Add(500 * time.Millisecond)))
			c.send(appendPublish(nil, "$JS.API.STREAM."+verb+".s", c.natsLogin(), []byte(body)))
			check(json.Unmarshal(c.natsMessage(), &info))
		})
		r := info.Cluster.Replicas
		return err == nil && info.Cluster.Leader != "" && len(r) == 2 && r[0].Current && r[1].Current
	})
	return info
}

// publishToJetStream sends the same bytes as an entry has, straight to the stream's leader.
func publishToJetStream(t *trial) sample {
	leader := t.askJetStream("CREATE", `{"name":"s","subjects":["s"],"storage":"file","num_replicas":3}`).Cluster.Leader
	addr := append([]*server{t.server}, t.server.others...)[atoi([]byte(leader[1:]))].addr
	conns, inboxes := make([]*conn, replicatedConns), map[*conn]string{}
	for i := range conns {
		conns[i] = t.dialTo(addr)
		inboxes[conns[i]] = conns[i].natsLogin()
	}
	payload := make([]byte, len("typeorder.shippedpayload")+payloadBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(payload)
	s, n := t.measureBatches(conns, func(c *conn, request []byte) int {
		for range replicatedDepth {
			request = appendPublish(request, "s", inboxes[c], payload)
		}
		c.write(request)
		for range replicatedDepth {
			if ack := c.natsMessage(); bytes.Contains(ack, []byte(`"error"`)) {
				failf("JetStream replied %s", ack)
			}
		}
		return replicatedDepth
	})
	verify("messages in the stream", t.askJetStream("INFO", "").State.Messages, n)
	return s
}
