package engine

import (
	"cmp"
	"fmt"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/stream"
)

// Notify publishes a keyspace event about a key, if its class is turned on.
func (c *Call) Notify(class config.Events, event string, k *keyspace.Key) {
	if c.engine.config.NotifyKeyspaceEvents&class != 0 {
		c.engine.notify(class, event, k.DB().Index(), k.Name)
	}
}

// notifyName is Notify for a name in the caller's database.
func (c *Call) notifyName(class config.Events, event string, name []byte) {
	if c.engine.config.NotifyKeyspaceEvents&class != 0 {
		c.engine.notify(class, event, c.Client.DB, string(name))
	}
}

// notifyMisses announces each key that the command is about to read and not find.
func (c *Call) notifyMisses() {
	for name := range c.Command.KeysIn(c.Args) {
		if c.DB().Lookup(name) == nil {
			c.notifyName(config.EventKeyMiss, "keymiss", name)
		}
	}
}

func (e *Engine) onExpire(k *keyspace.Key) {
	e.stats.ExpiredKeys++
	e.notify(config.EventExpired, "expired", k.DB().Index(), k.Name)
}

func (e *Engine) onCreate(k *keyspace.Key) { e.notify(config.EventNew, "new", k.DB().Index(), k.Name) }

func (e *Engine) notify(class config.Events, event string, db int, key string) {
	on := e.config.NotifyKeyspaceEvents
	if on&class == 0 {
		return
	}
	// Events about a stream that a capture fills are never captured: that would
	// let a capture feed itself, or two feed each other.
	capture := e.keys.Capturing() && !e.keys.IsCaptureTarget(db, key)
	send := func(channel []byte, message string) {
		e.publish(Channel, channel, []byte(message), nil)
		if capture {
			e.captured = append(e.captured, captured{channel, []byte(message)})
		}
	}
	if on&config.EventKeyspace != 0 {
		send(fmt.Appendf(nil, "__keyspace@%d__:%s", db, key), event)
	}
	if on&config.EventKeyevent != 0 {
		send(fmt.Appendf(nil, "__keyevent@%d__:%s", db, event), key)
	}
}

// captured is an event that is appended when the command that caused it ends,
// in the same batch.
type captured struct{ channel, message []byte }

func (e *Engine) appendCaptured() {
	for i := 0; i < len(e.captured); i++ {
		event := e.captured[i]
		for _, c := range e.keys.CapturesOf(event.channel) {
			if err := e.checkCapture(c); err != nil {
				e.noteCaptureFailure(err)
			} else {
				e.appendMessage(c, event.channel, event.message)
			}
		}
	}
	e.captured = nil
}

func (e *Engine) noteCaptureFailure(err error) {
	if e.stats.CaptureFailures++; e.stats.CaptureFailures&(e.stats.CaptureFailures-1) == 0 {
		e.logger.Error("an event was not captured", "error", err, "so_far", e.stats.CaptureFailures)
	}
}

// capture appends a message to every stream that captures its channel, or to none.
func (e *Engine) capture(channel, message []byte) error {
	captures := e.keys.CapturesOf(channel)
	for _, c := range captures {
		if err := cmp.Or(e.diskRoom(), e.checkCapture(c)); err != nil {
			return err
		}
	}
	for _, c := range captures {
		e.appendMessage(c, channel, message)
	}
	return nil
}

func (e *Engine) checkCapture(c keyspace.Capture) error {
	s, err := e.keys.DB(c.DB).Stream([]byte(c.Key))
	if err != nil || s.Key != nil && s.Info().LastID == stream.MaxID {
		return Errorf("ERR the capture of '%s' cannot append to its key: delete the key, or the capture", c.Pattern)
	}
	return nil
}

func (e *Engine) appendMessage(c keyspace.Capture, channel, message []byte) {
	db := e.keys.DB(c.DB)
	s, _ := db.Stream([]byte(c.Key))
	if s.Key == nil {
		s = db.CreateStream([]byte(c.Key))
	}
	id, _ := s.NextID(e.keys.NowMs)
	keyspace.Apply(s, stream.Append{ID: id, Fields: [][]byte{[]byte("channel"), channel, []byte("message"), message}})
	e.stats.EntriesAdded++
	e.notify(config.EventStream, "xadd", c.DB, c.Key)
}
