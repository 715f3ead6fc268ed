//go:build integration

package access

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/command"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/weirtest"
)

// These reveal what a key holds, so Weir asks for read permission too.
var stricter = []string{"delex", "xautoclaim", "xclaim"}

// A rule must grant in Weir what it grants in Redis, so every command that
// both have is put to both for users who each lack something.
func TestIntegrationRulesMeanWhatTheyDoInRedis(t *testing.T) {
	weir, redis := resptest.Dial(t, weirtest.Start(t).Addr()), resptest.Dial(t, testenv.Redis(t).Addr())
	users := []string{"+@all", "+@all %R~*", "+@all %W~*", "+@all ~1 &1", "+@all ~[12] &[12]", "+@all %R~* %W~1", "+@all %W~* %R~1"}
	for i, rules := range users {
		weir.Expect("ACL SETUSER u"+strconv.Itoa(i)+" "+rules, "+OK")
		redis.Expect("ACL SETUSER u"+strconv.Itoa(i)+" "+rules, "+OK")
	}
	for _, cmd := range command.Table().All() {
		info := redis.Do("COMMAND", "INFO", cmd.Name).Items[0].Items
		if info == nil || cmd.Handler == nil {
			continue
		}
		var categories []string
		for _, category := range info[6].Items {
			categories = append(categories, category.Text[1:])
		}
		if info[1].Text != strconv.Itoa(cmd.Arity) || !slices.Equal(categories, cmd.Categories.Names()) {
			t.Errorf("%s: arity %d in %v; Redis has %s in %v", cmd.Name, cmd.Arity, cmd.Categories.Names(), info[1].Text, categories)
		}
		// Each argument is its own position, so that one serves as a count of keys too.
		args := strings.Split(cmd.Name, "|")
		for n := 1; len(args) < max(cmd.Arity, -cmd.Arity) || cmd.Arity < 0 && n <= 6; n++ {
			args = append(args, strconv.Itoa(n))
		}
		for i, rules := range users {
			request := append([]string{"ACL", "DRYRUN", "u" + strconv.Itoa(i)}, args...)
			got, want := weir.Do(request...), redis.Do(request...)
			if got.Kind != want.Kind && (got.Kind != resptest.Bulk || !slices.Contains(stricter, cmd.Name)) {
				t.Errorf("%v for %q: got %v, want %v", args, rules, got, want)
			}
		}
	}
}
