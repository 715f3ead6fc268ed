package replica

import (
	"errors"

	"github.com/weir/weir/internal/vfs"
)

// VerifyIdentity checks a member's own file. It fails if the member was stopped
// while it replaced its data, when the other files cannot be judged.
func VerifyIdentity(dir vfs.FS) error {
	id, err := loadIdentity(dir)
	if err == nil && id.swap != swapNone {
		return errors.New("this member was stopped while it replaced its data: start it, and it will finish")
	}
	return err
}
