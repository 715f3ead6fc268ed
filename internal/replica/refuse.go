package replica

import (
	"bufio"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/weir/weir/internal/resp"
	"github.com/weir/weir/internal/server"
)

const (
	// A refused connection stays open for one round, and for more while there is
	// no leader to reconnect to.
	refusalRound     = 500 * time.Millisecond
	maxRefusalRounds = 20

	refusedRequestBytes = 16 << 10
)

// refuse answers every request with an error for a while, and closes the
// connection. One reply would not do: libraries open with several commands, some
// of whose errors they ignore, and would report only the closing.
func (r *Runner) refuse(client net.Conn, reason error) {
	defer client.Close()
	var watching sync.WaitGroup
	over := make(chan struct{})
	watching.Go(func() {
		for range maxRefusalRounds {
			select {
			case <-over:
				return
			case <-time.After(refusalRound):
			}
			if r.currentWay().leads() || r.ctx.Err() != nil {
				break
			}
		}
		_ = client.SetDeadline(time.Now())
	})
	answered, err := answerAll(client, reason)
	close(over)
	watching.Wait()
	// A client that is slow to ask, or whose request is too long or is not one,
	// still learns the reason.
	if err != nil && (!answered || !errors.Is(err, os.ErrDeadlineExceeded)) {
		server.Refuse(client, reason)
	}
}

// answerAll gives each request the same error, until the input ends.
func answerAll(client net.Conn, reason error) (answered bool, err error) {
	var parser resp.Parser
	requests := bufio.NewScanner(client)
	requests.Buffer(nil, refusedRequestBytes)
	requests.Split(func(input []byte, _ bool) (size int, request []byte, err error) {
		if len(input) > 0 {
			_, size, err = parser.Parse(input, refusedRequestBytes)
		}
		if size == 0 {
			return 0, nil, err
		}
		return size, input[:size], nil
	})
	for ; requests.Scan(); answered = true {
		if _, err := io.WriteString(client, "-"+reason.Error()+"\r\n"); err != nil {
			return answered, err
		}
	}
	return answered, requests.Err()
}
