package replica

import (
	"bytes"
	"io"
	"log/slog"
	"net"
	"testing"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
)

func FuzzDecodeMessage(f *testing.F) {
	for _, m := range []Message{
		{Cluster: 7, Node: 1, Hello: Hello{Addr: "a:1", ClientAddr: "a:2", RaftID: 9, HasData: true, Term: 3, Serving: true, Roster: []uint64{1, 2}}},
		{Cluster: 7, Node: 2, Raft: &pb.Message{Type: new(pb.MsgApp), Entries: []*pb.Entry{{Index: new(uint64(4)), Data: []byte("batch")}}}},
	} {
		data, err := m.Append(nil)
		if _, bad := DecodeMessage(data); err != nil || bad != nil {
			f.Fatal(err, bad)
		}
		f.Add(data)
		f.Add(data[:len(data)-1])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		data = bytes.Clone(data)
		m, err := DecodeMessage(data)
		if err != nil {
			return
		}
		first, err := m.Append(nil)
		if err != nil {
			t.Fatal(err)
		}
		clear(data)
		again, err := DecodeMessage(first)
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range []Message{m, again} {
			if second, _ := m.Append(nil); !bytes.Equal(first, second) {
				t.Fatalf("%x became %x", first, second)
			}
		}
	})
}

// Across a partition, writes go on succeeding and nothing comes back.
func TestSenderDialsAgainAfterSilence(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	_ = l.(*net.TCPListener).SetDeadline(time.Now().Add(time.Minute))
	r := &Runner{logger: slog.New(slog.DiscardHandler), queues: map[string]chan Message{}, ctx: t.Context()}
	t.Cleanup(r.tasks.Wait)
	r.tasks.Go(func() {
		for ; r.ctx.Err() == nil; time.Sleep(TickInterval) {
			r.Send(l.Addr().String(), Message{Node: 1})
		}
	})
	for range 2 {
		raw, err := l.Accept()
		if err != nil {
			t.Fatal(err)
		}
		conn, _, err := r.security.accept(raw)
		if err != nil {
			t.Fatal(err)
		}
		r.tasks.Go(func() {
			defer r.track(conn)()
			_, _ = io.Copy(io.Discard, conn)
		})
	}
}
