package dashboard

import (
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/follow"
)

const (
	// Messages go to the browser in batches. Nobody reads faster than this,
	// so the rest of a burst is counted and skipped.
	batchEvery    = 250 * time.Millisecond
	batchMessages = 50

	heartbeatEvery = 15 * time.Second
	writeLimit     = 30 * time.Second
)

// messageBatch is one line of the response.
type messageBatch struct {
	Messages []messageView `json:"messages"`
	Skipped  int           `json:"skipped"`
	Error    string        `json:"error,omitempty"` // why this batch is the last
}

type messageView struct {
	Channel string `json:"channel"`
	content
}

// inbox gathers events between batches. It never holds up the subscriber.
type inbox struct {
	mu    sync.Mutex
	batch messageBatch
}

func (in *inbox) receive(e follow.Event) {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch b := &in.batch; {
	case e.Err != nil:
		b.Error = classify(e.Err).message
	case e.Gap:
		b.Error = "The connection to the server was lost, so messages may be missing. Listen again."
	case len(b.Messages) == batchMessages:
		b.Skipped++
	default:
		fields := admin.Fields{{Name: "message", Value: e.Message}}
		b.Messages = append(b.Messages, messageView{excerptOf(e.Channel, 256).Text, contentOf(fields, listedBytes)})
	}
}

func (in *inbox) take() messageBatch {
	in.mu.Lock()
	defer in.mu.Unlock()
	batch := in.batch
	in.batch = messageBatch{}
	return batch
}

// listen subscribes, and sends what arrives as JSON Lines. The first line says
// that the subscription stands.
func (d *dashboard) listen(w http.ResponseWriter, r *http.Request) error {
	_, conn, release, err := d.connect(r)
	if err != nil {
		return err
	}
	defer release()
	f := form{values: r.Form}
	topic := follow.Topic{Name: f.name("channel"), Pattern: f.text("pattern") == "true"}
	if f.err != nil {
		return f.err
	}
	select {
	case d.listeners <- struct{}{}:
		defer func() { <-d.listeners }()
	default:
		return errTooManyListen
	}
	subscriber := follow.NewSubscriber(conn)
	defer subscriber.Close()
	var in inbox
	if err := subscriber.Subscribe(topic, in.receive); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/jsonl")
	w.Header().Set("X-Accel-Buffering", "no")
	d.relay(w, r, &in)
	return nil
}

// relay sends batches until the browser leaves, or its session ends.
func (d *dashboard) relay(w http.ResponseWriter, r *http.Request, in *inbox) {
	control, encoder := http.NewResponseController(w), json.NewEncoder(w)
	var sent time.Time
	for tick := time.Tick(batchEvery); ; {
		batch := in.take()
		if _, _, release, err := d.connect(r); err != nil {
			batch = messageBatch{Error: "Listening stopped: your session has ended, or the server cannot be reached."}
		} else {
			release()
		}
		if len(batch.Messages) > 0 || batch.Error != "" || time.Since(sent) > heartbeatEvery {
			sent = time.Now()
			if errors.Join(control.SetWriteDeadline(sent.Add(writeLimit)), encoder.Encode(batch), control.Flush()) != nil || batch.Error != "" {
				return
			}
		}
		select {
		case <-tick:
		case <-r.Context().Done():
			return
		}
	}
}
