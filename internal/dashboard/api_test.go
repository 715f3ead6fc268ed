package dashboard_test

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/internal/dashboard"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/weirtest"
)

func TestWeir(t *testing.T) { testEveryServer(t, weirtest.Start(t).URL()) }

func TestEveryRouteNeedsASessionAndRefusesOtherSites(t *testing.T) {
	s := serve(t, weirtest.Start(t, "requirepass", "secret").URL())
	user := s.as("password=secret")
	for route := range dashboard.Routes {
		if route != "POST logout" {
			s.expect(route, 401, "unauthorized")
		}
		for _, header := range [][]string{{dashboard.SessionHeader, ""}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://other.example"}} {
			if status, _ := user.call(route, header...); status != http.StatusForbidden {
				t.Errorf("%s with %q: status %d", route, header, status)
			}
		}
		if name, isAction := strings.CutPrefix(route, "POST "); isAction {
			user.expect("GET "+name, 404, "not_found")
		}
	}
}

func TestSessionsEndWithLogoutOrThePassword(t *testing.T) {
	broker := weirtest.Start(t, "requirepass", "secret")
	s, do := serve(t, broker.URL()), commander(t, "redis://:secret@"+broker.Addr())
	s.expect("POST login?password=wrong", 401, "Wrong user or password")
	first, second := s.as("password=secret"), s.as("user=default&password=secret")

	listening := first.send("GET listen?channel=news")
	defer listening.Body.Close()
	first.expect("POST logout", 200, "")
	first.expect("GET session", 401, "")
	if rest, _ := io.ReadAll(listening.Body); !strings.Contains(string(rest), "session has ended") {
		t.Errorf("the subscription ended with %s", rest)
	}

	second.expect("GET session", 200, `"user":"default"`)
	do("CONFIG SET", "requirepass", "another")
	second.await("GET session", "unauthorized")
}

func TestACLsApply(t *testing.T) {
	broker := weirtest.Start(t, "requirepass", "secret")
	s, do := serve(t, broker.URL()), commander(t, "redis://:secret@"+broker.Addr())
	do("XGROUP CREATE", "public", "readers", "0", "MKSTREAM")
	do("XGROUP CREATE", "private", "insiders", "0", "MKSTREAM")
	doc, err := os.ReadFile("../../docs/dashboard.md")
	if err != nil {
		t.Fatal(err)
	}
	rules := string(regexp.MustCompile(`ACL SETUSER viewer (.*)`).FindSubmatch(doc)[1])
	do("ACL SETUSER", "viewer", strings.Fields(strings.ReplaceAll(rules, "*", "public*"))...)
	s.as("password=secret").await("GET groups", "insiders")

	viewer := s.as("user=viewer&password=change-me")
	for _, line := range []string{"GET streams", "GET groups"} {
		if body := viewer.await(line, "public"); strings.Contains(body, "private") {
			t.Errorf("%s shows %s", line, body)
		}
	}
	viewer.expect("GET group?key=public&group=readers", 200, "readers")
	for _, line := range []string{
		"GET stream?key=private", "GET entries?key=private", "GET listen?channel=private",
		"POST add?key=public&name=a&value=b", "POST pause?key=public&group=readers", "POST publish?channel=public&message=m",
	} {
		viewer.expect(line, 403, "NOPERM")
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	broker := weirtest.Start(t)
	s, server := serve(t, broker.URL()), resptest.Dial(t, broker.Addr())
	server.Do("XADD", "s", "1", "a", "b")
	server.Do("XGROUP", "CREATE", "s", "g", "$")
	state := func() string {
		return fmt.Sprint(server.Do("XINFO", "GROUPS", "s"), server.Do("XLEN", "s"), server.Do("DBSIZE"),
			server.Do("WEIR.GROUP", "GET", "s", "g"), server.Do("WEIR.STREAM", "GET", "s"))
	}
	before := state()
	for line, want := range map[string]string{
		"POST add?name=a&value=b":                                 "key: missing",
		"POST add?key=s&name=a":                                   "fields",
		"POST add?key=s&name=a&value=b&delay=soon":                "delay",
		"POST add?key=s&name=a&value=%zz":                         "escape",
		"POST delete?key=s":                                       "between 1 and",
		"POST delete?key=s&id=1-0&id=x":                           "not an entry ID",
		"POST retention?key=s&max_age=1d&max_len=-1":              "max len",
		"POST policy?key=s&group=g&max_deliveries=3&ack_wait=500": "ack wait",
		"POST rewind?key=s&group=g&from=+":                        "give a position",
		"POST redrive?key=s&group=g&id=":                          "not an entry ID",
		"GET entries?key=s&from=yesterday":                        "from",
	} {
		s.expect(line, 400, want)
	}
	s.expect("POST add?key=s&name=a&value="+strings.Repeat("x", dashboard.MaxBodyBytes), 413, "4 MiB")
	s.expect("GET stream?key=absent", 404, "not found")
	if after := state(); after != before {
		t.Errorf("before: %s\nafter:  %s", before, after)
	}
}

func TestLargeAndBinaryEntriesComeInSmallPages(t *testing.T) {
	url := weirtest.Start(t).URL()
	s, do := serve(t, url), commander(t, url)
	for i := range 12 {
		do("XADD", "s", fmt.Sprint(i+1), "large", strings.Repeat("é", 1<<20), "binary", "\xff\x00")
	}
	if body := s.expect("GET entries?key=s", 200, `"text":"ff00","size":2,"binary":true`); len(body) > 10*dashboard.ListedBytes {
		t.Errorf("a page of %d bytes", len(body))
	}
	if all := walk[dashboard.EntryView](s, "GET entries?key=s"); len(all) != 12 {
		t.Errorf("%d entries", len(all))
	}
	if value := fetch[dashboard.Content](s, "GET entry?key=s&id=1-0").Fields[0].Value; len(value.Text) != dashboard.SingleBytes/2 || !value.Clipped {
		t.Errorf("one entry alone showed %d bytes", len(value.Text))
	}
}

func TestListenerCountsWhatItSkips(t *testing.T) {
	broker := weirtest.Start(t)
	response := serve(t, broker.URL()).send("GET listen?channel=n*&pattern=true")
	defer response.Body.Close()
	const sent = 20 * dashboard.BatchMessages
	resptest.Dial(t, broker.Addr()).SendRaw(strings.Repeat(resptest.Encode("PUBLISH", "news", "m"), sent))
	for decoder, heard := json.NewDecoder(response.Body), 0; heard != sent; {
		var batch dashboard.MessageBatch
		if err := decoder.Decode(&batch); err != nil || len(batch.Messages) > dashboard.BatchMessages || heard > sent {
			t.Fatalf("after %d messages: a batch of %d, %v", heard, len(batch.Messages), err)
		}
		heard += len(batch.Messages) + batch.Skipped
	}
}

func TestFilesAreServedWithAStrictPolicyAndNameNoOtherSite(t *testing.T) {
	s := serve(t, weirtest.Start(t).URL())
	outside := regexp.MustCompile(`https?://[^"]+`)
	err := fs.WalkDir(dashboard.Web, "web", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		response, err := http.Get(s.url + "/ui" + strings.TrimPrefix(name, "web"))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if h := response.Header; response.StatusCode != http.StatusOK || h.Get("Content-Type") == "" || h.Get("Content-Security-Policy") != dashboard.ContentPolicy {
			t.Errorf("%s: %s %v", name, response.Status, h)
		}
		body, err := io.ReadAll(response.Body)
		for _, url := range outside.FindAllString(string(body), -1) {
			if url != "http://www.w3.org/2000/svg" {
				t.Errorf("%s names %s", name, url)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
