package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// statusLine shows progress on standard error: in place on a terminal, and as
// an occasional line in a log.
type statusLine struct {
	mu    sync.Mutex
	erase string
	stop  func()
}

func startStatusLine(text func() string) *statusLine {
	s, interval, end := new(statusLine), 5*time.Second, "\n"
	if term.IsTerminal(int(os.Stderr.Fd())) {
		s.erase, interval, end = "\r\x1b[K", 200*time.Millisecond, ""
	}
	ticker, done := time.NewTicker(interval), make(chan struct{})
	s.stop = func() {
		done <- struct{}{}
		s.clearFor(ticker.Stop)
	}
	go func() {
		for {
			select {
			case <-ticker.C:
				s.clearFor(func() { fmt.Fprint(os.Stderr, text(), end) })
			case <-done:
				return
			}
		}
	}()
	return s
}

// clearFor takes the line away so that write can use the terminal.
func (s *statusLine) clearFor(write func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprint(os.Stderr, s.erase)
	write()
}
