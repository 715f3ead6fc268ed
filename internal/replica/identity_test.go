package replica

import (
	"testing"

	"github.com/weir/weir/internal/vfs/memfs"
)

// The golden samples are a single node's, and have no member file.
func TestAMemberFileOfVersionOneOpens(t *testing.T) {
	const file = "WEIRwmem\x01\x00\x00\x00\x00\x00\x00\x004\x00\x00\x00\x00\x00\x00\x00w\xd1\xe6ڎ\xd8L\xd5\x10\x00\x00\x00\x80\x80\x80\x80\x80 \x83\x80\x04\a\x82\x80\x04\xac\x02\x02"
	want := identity{cluster: 1 << 40, raftID: 1<<16 | 3, term: 7, vote: 1<<16 | 2, commit: 300, swap: 2}
	if got, err := loadIdentity(memfs.Of(map[string][]byte{IdentityName: []byte(file)})); err != nil || got != want {
		t.Errorf("got %+v: %v", got, err)
	}
}
