package engine

// What a source holds while it renders, besides what it declares.
const sourceWeight = 1 << 20

// Source produces a reply that is too large to hold, outside the engine's lock.
type Source interface {
	// Next appends the next piece. It may wait for the disk. It returns io.EOF
	// with the last piece; after any other error the connection must close.
	Next(buf []byte) ([]byte, error)
	// Close may delete files.
	Close()
}

// clientSource is a source that counts among its client's open ones.
type clientSource struct {
	Source
	client *Client
}

func (s clientSource) Close() {
	s.client.openSources.Add(-1)
	s.Source.Close()
}

// replyFrom replies with a source that keeps so much memory in use.
func (c *Call) replyFrom(source Source, heldBytes int) {
	c.Client.openSources.Add(1)
	c.Client.out.insert(Part{Source: clientSource{source, c.Client}, heldBytes: heldBytes})
}
