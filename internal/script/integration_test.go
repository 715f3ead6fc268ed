//go:build integration

package script

import (
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
)

// With WEIRTEST_UPDATE=1 this test records the replies instead of checking them.
func TestIntegrationRecordingsAreRedisReplies(t *testing.T) {
	conn := resptest.Dial(t, testenv.Redis(t).Addr())
	eval := func(source string) string { return show(conn.Do("EVAL", source, "0")) }
	for _, r := range recordings(t) {
		if os.Getenv("WEIRTEST_UPDATE") == "" {
			r.check(t, eval)
			continue
		}
		for source, reply := range r.cases {
			*reply = eval(source)
		}
		if err := os.WriteFile(r.path, []byte(strings.Join(r.lines, "\n")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
