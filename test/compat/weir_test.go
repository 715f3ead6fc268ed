package compat

import (
	"log/slog"
	"testing"

	"github.com/weir/weir"
)

func TestTranscripts(t *testing.T) {
	replayTranscripts(t, target{isWeir: true, start: startWeir})
}

type weirServer struct {
	t       *testing.T
	options weir.Options
	broker  *weir.Broker
}

func startWeir(t *testing.T, settings ...string) server {
	s := &weirServer{t: t, options: weir.Options{
		Dir: t.TempDir(), Settings: map[string]string{}, Logger: slog.New(slog.DiscardHandler),
	}}
	for i := 0; i < len(settings); i += 2 {
		s.options.Settings[settings[i]] = settings[i+1]
	}
	s.open()
	t.Cleanup(s.close)
	return s
}

func (s *weirServer) addr() string { return s.broker.Addr() }

func (s *weirServer) restart() {
	s.close()
	s.open()
}

func (s *weirServer) open() {
	var err error
	if s.broker, err = weir.Open(s.options); err != nil {
		s.t.Fatal(err)
	}
}

func (s *weirServer) close() {
	if s.broker != nil {
		if err := s.broker.Close(); err != nil {
			s.t.Error(err)
		}
	}
}
