package engine

import (
	"errors"
	"io"
	"slices"

	"github.com/weir/weir/internal/resp"
	"github.com/weir/weir/internal/storage"
)

// Backup replies with one string: the checkpoint in force and its segments. The
// connection reads them from disk as the client takes them. The call must not
// be atomic.
func (c *Call) Backup() { c.replyFrom(&backupSource{store: c.engine.store}, 0) }

type backupSource struct {
	store  *storage.Store
	export *storage.Export // opened by the first Next, since that takes I/O
}

func (b *backupSource) Next(buf []byte) (_ []byte, err error) {
	if b.export == nil {
		if b.export, err = b.store.Export(); err != nil {
			return append(buf, "-ERR "+err.Error()+"\r\n"...), io.EOF
		}
		buf = resp.AppendHeader(buf, '$', int(b.export.Bytes()))
	}
	buf = slices.Grow(buf, pieceBytes)
	n, err := b.export.Read(buf[len(buf):][:pieceBytes])
	if buf = buf[:len(buf)+n]; errors.Is(err, io.EOF) {
		buf = append(buf, "\r\n"...)
	}
	return buf, err
}

func (b *backupSource) Close() {
	if b.export != nil {
		_ = b.export.Close() // it was only read
	}
}
