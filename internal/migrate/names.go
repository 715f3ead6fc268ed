package migrate

import (
	"context"
	"strings"

	"github.com/weir/weir/internal/produce"
)

// sideKeys are the keys that hold messages beside a stream, by type.
var sideKeys = map[string]struct{ suffix, holds string }{
	"stream": {"dead", "dead letters"},
	"zset":   {"delayed", "delayed messages"},
}

// checkName warns of a key that its stream's workers will not find. A Cluster
// needs a hash tag in its name, and other servers get none.
func (m *Migration) checkName(ctx context.Context, k sourceKey) {
	side, known := sideKeys[k.kind]
	if !known || m.from.IsCluster() == m.to.IsCluster() {
		return
	}
	stream, found := strings.CutSuffix(k.name, ":"+side.suffix)
	if !found {
		return
	}
	if m.from.IsCluster() {
		// The braces may be part of the stream's own name.
		if kind, _ := m.from.kind(ctx, stream); kind == "stream" {
			return
		}
		stream = strings.TrimSuffix(strings.TrimPrefix(stream, "{"), "}")
	}
	here, there := produce.Beside(m.from.Conn(), stream, side.suffix), produce.Beside(m.to.Conn(), stream, side.suffix)
	if here == k.name && there != k.name {
		m.note(k.name, "its link to stream %q, whose %s the worker library and weir look for in %q on the destination: drain it first, or move them",
			stream, side.holds, there)
	}
}
