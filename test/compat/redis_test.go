//go:build integration

package compat

import (
	"slices"
	"testing"

	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
)

// TestIntegrationTranscripts holds the transcripts to what Redis really answers.
func TestIntegrationTranscripts(t *testing.T) {
	replayTranscripts(t, target{start: startRedis})
}

type redisServer struct {
	t       *testing.T
	process *testenv.Server
}

func startRedis(t *testing.T, settings ...string) server {
	args := slices.Clone(settings)
	for i := 0; i < len(args); i += 2 {
		args[i] = "--" + args[i]
	}
	return redisServer{t, testenv.Redis(t, args...)}
}

func (s redisServer) addr() string { return s.process.Addr() }

// restart goes through a snapshot, which keeps more of a stream's state than Redis's log does.
func (s redisServer) restart() {
	resptest.Dial(s.t, s.addr()).Expect("SAVE", "+OK")
	s.process.Kill()
	s.process.Start()
	resptest.Dial(s.t, s.addr()).Await("DBSIZE", ":?")
}
