package dashboard_test

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/dashboard"
	"github.com/weir/weir/internal/dial"
)

// commander returns a function that runs commands on any kind of server.
func commander(t testing.TB, serverURL string) func(name, key string, args ...string) {
	conn, err := dial.Open(serverURL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return func(name, key string, args ...string) {
		t.Helper()
		if err := conn.Do(t.Context(), conn.B().Arbitrary(strings.Fields(name)...).Keys(key).Args(args...).Build()).Error(); err != nil {
			t.Fatalf("%s %s: %v", name, key, err)
		}
	}
}

// walk gathers every page of a list.
func walk[T any](s *site, line string) (all []T) {
	s.t.Helper()
	for from := ""; ; {
		page := fetch[dashboard.List[T]](s, line+"&from="+from)
		if len(page.Items) > dashboard.PageSize {
			s.t.Fatalf("%s: %d items on a page", line, len(page.Items))
		}
		if all, from = append(all, page.Items...), page.Next; from == "" {
			return all
		}
	}
}

// testEveryServer checks what the dashboard does on Weir, Redis and Valkey alike.
func testEveryServer(t *testing.T, serverURL string) {
	const n = 2*dashboard.PageSize + 3
	s, do := serve(t, serverURL), commander(t, serverURL)
	for i := 1; i <= n; i++ {
		do("XADD", "jobs", fmt.Sprint(i), "n", fmt.Sprint(i))
		do("XADD", fmt.Sprintf("tenant:%03d", i), "*", "n", "1")
	}
	do("XGROUP CREATE", "jobs", "mail", "0")
	do("XREADGROUP GROUP mail ann COUNT 60 STREAMS", "jobs", ">")

	if rows := walk[dashboard.StreamRow](s, "GET streams?q=nant"); len(rows) != n || rows[n-1].Key != fmt.Sprint("tenant:", n) {
		t.Errorf("search found %d streams", len(rows))
	}
	s.expect("GET streams?q=j*s", 200, `"key":"jobs","length":103,"groups":1,"lag":43,"pending":60`)
	s.await("GET overview", `"streams":104,"entries":206,"groups":1,"lag":43,"pending":60`)
	s.expect("GET groups?q=mai", 200, `"stream":"jobs","name":"mail"`)

	newest, oldest := walk[dashboard.EntryView](s, "GET entries?key=jobs"), walk[dashboard.EntryView](s, "GET entries?key=jobs&order=oldest")
	slices.Reverse(newest)
	for i := range n {
		if want := (admin.ID{Ms: uint64(i + 1)}); len(newest) != n || len(oldest) != n || newest[i].ID != want || oldest[i].ID != want {
			t.Fatalf("paging gave %d and %d entries, or the wrong one at %d", len(newest), len(oldest), i)
		}
	}

	s.expect("POST claim?key=jobs&group=mail&consumer=bob&id=1-0&id=2-0", 200, `"count":2`)
	s.expect("POST ack?key=jobs&group=mail&id=1-0&id=99-0", 200, `"count":1`)
	if all, bobs := walk[admin.Pending](s, "GET pending?key=jobs&group=mail"), walk[admin.Pending](s, "GET pending?key=jobs&group=mail&consumer=bob"); len(all) != 59 || len(bobs) != 1 {
		t.Errorf("%d pending, %d with bob", len(all), len(bobs))
	}
	s.expect("POST rewind?key=jobs&group=mail&from=18446744073709551615", 200, "")
	s.expect("GET group?key=jobs&group=mail", 200, `"last_delivered_id":"103-0"`)
	s.expect("POST delete?key=jobs&id=103-0", 200, `"count":1`)
	s.expect("GET entry?key=jobs&id=103-0", 404, "not found")

	response := s.send("GET listen?channel=news")
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	lines.Scan()
	s.expect("GET channels", 200, `"name":"news","sharded":false,"subscribers":1`)
	s.expect("POST publish?channel=news&message=two%0Alines", 200, "")
	for lines.Scan() && !strings.Contains(lines.Text(), "news") {
	}
	if !strings.Contains(lines.Text(), `"text":"two\nlines"`) {
		t.Errorf("heard %q, %v", lines.Text(), lines.Err())
	}
}
