package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// Sentinel is a Valkey primary and its replica, watched by one sentinel.
type Sentinel struct {
	Primary, Replica *Server

	watcher *Server
}

// ValkeySentinel starts the three and waits until a failover could succeed.
func ValkeySentinel(t testing.TB) *Sentinel {
	t.Helper()
	s := &Sentinel{Primary: Valkey(t, "--repl-diskless-sync-delay", "0")}
	s.Replica = Valkey(t, "--replicaof", "127.0.0.1", strconv.Itoa(s.Primary.Port))
	s.Replica.await("master_link_status:up", 1, "INFO", "replication")

	path := filepath.Join(t.TempDir(), "sentinel.conf")
	config := fmt.Sprintf("sentinel monitor main 127.0.0.1 %d 1\nsentinel down-after-milliseconds main 2000\nsentinel failover-timeout main 5000\n", s.Primary.Port)
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	s.watcher = start(t, []string{Tool(t, "valkey", "valkey-sentinel"), path}, nil)
	s.watcher.await("slaves=1", 1, "INFO", "sentinel")
	return s
}

// URL returns a URL that finds the primary through the sentinel.
func (s *Sentinel) URL() string { return s.watcher.URL() + "?master_set=main" }
