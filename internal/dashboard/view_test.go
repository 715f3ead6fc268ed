package dashboard

import (
	"encoding/hex"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/glob"
	"github.com/weir/weir/internal/httpaccess"
)

func FuzzExcerptIsATruePrefix(f *testing.F) {
	for _, s := range []string{"", "plain", "é€😀", "\xff\x00binary"} {
		for limit := range uint8(10) {
			f.Add(s, limit)
		}
	}
	f.Fuzz(func(t *testing.T, s string, limit uint8) {
		e := excerptOf(s, int(limit))
		shown := []byte(e.Text)
		if e.Binary {
			shown, _ = hex.DecodeString(e.Text)
		}
		if !utf8.ValidString(e.Text) || len(e.Text) > int(limit) || !strings.HasPrefix(s, string(shown)) ||
			e.Clipped != (len(shown) < len(s)) || e.Size != len(s) {
			t.Errorf("excerptOf(%q, %d) = %+v", s, limit, e)
		}
	})
}

func FuzzPlainSearchFindsSubstrings(f *testing.F) {
	f.Add("orders:[eu]", "[eu")
	f.Add(`a\b`, `\`)
	f.Add("orders", "[o]")
	f.Fuzz(func(t *testing.T, name, query string) {
		query = strings.TrimSpace(strings.NewReplacer("*", "", "?", "").Replace(query))
		search := (&form{values: url.Values{"q": {query}}}).search()
		if got := glob.Match(search, "k"+name); got != strings.Contains("k"+name, query) {
			t.Errorf("searching %q for %q: %v", name, query, got)
		}
	})
}

func TestContentIsBoundedWhateverItsShape(t *testing.T) {
	huge := strings.Repeat("x", 1<<20)
	for name, fields := range map[string]admin.Fields{
		"huge fields":       slices.Repeat(admin.Fields{{Name: huge, Value: huge}}, 100),
		"many empty fields": make(admin.Fields, 100_000),
	} {
		c := contentOf(fields, listedBytes)
		data, _ := json.Marshal(c)
		if len(data) > 2*listedBytes || len(c.Fields) < 2 || len(c.Fields)+c.Omitted != len(fields) {
			t.Errorf("%s: %d bytes, %d fields shown, %d omitted", name, len(data), len(c.Fields), c.Omitted)
		}
	}
}

func TestSessionsExpireAndAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sessions
		ann := httpaccess.Credentials{User: "ann"}
		oldest := s.open(ann)
		time.Sleep(time.Second)
		var newest string
		for range maxSessions {
			newest = s.open(ann)
		}
		if s.find(oldest) == ann || s.find(newest) != ann || len(s.byToken) != maxSessions {
			t.Errorf("%d sessions; the oldest should have made room for the newest", len(s.byToken))
		}
		time.Sleep(sessionLifetime)
		if s.find(newest) == ann {
			t.Error("a session outlived its time")
		}
	})
}
