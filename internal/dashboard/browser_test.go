//go:build integration

package dashboard_test

import (
	"context"
	"fmt"
	"net/url"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/weirtest"
)

func TestIntegrationBrowser(t *testing.T) {
	browser := testenv.Chromium(t)
	for name, flow := range map[string]func(*tab, *resptest.Conn){
		"browse": browseFlow, "stream": streamFlow, "group": groupFlow, "dead letters": deadLetterFlow,
		"channels": channelFlow, "markup": markupFlow, "phone": phoneFlow,
	} {
		t.Run(name, func(t *testing.T) {
			broker := weirtest.Start(t)
			flow(newTab(t, browser, serve(t, broker.URL()), ""), resptest.Dial(t, broker.Addr()))
		})
	}
	t.Run("members", func(t *testing.T) {
		broker := weirtest.Start(t, "node-id", "1", "peers", testenv.Peers(t, 1))
		b := newTab(t, browser, serve(t, broker.URL()), "")
		b.see("Members", "leader", broker.Addr())
		resptest.Dial(t, broker.Addr()).Expect(fmt.Sprint("WEIR.CLUSTER ADD 2=127.0.0.1:", testenv.FreePort(t)), "+OK")
		b.see("expected", "unreachable")
	})
	t.Run("login", func(t *testing.T) { testLogin(t, browser) })
	t.Run("Redis", func(t *testing.T) { testRedis(t, browser) })
}

func browseFlow(b *tab, server *resptest.Conn) {
	b.see("Nothing needs attention.")
	server.Do("XADD", "other", "*", "a", "b")
	for i := 1; i <= 60; i++ {
		server.Do("XADD", "orders", fmt.Sprint(1_700_000_000_000+i*60_000), "body", fmt.Sprintf(`{"n":%d,"big":9007199254740993,"tags":[]}`, i))
	}
	b.until(`document.querySelector("[aria-label='Messages per second'] .line")`)

	b.activate("Streams")
	b.see("other")
	b.do(chromedp.KeyEvent("/"))
	b.until(`document.activeElement.type === "search"`)
	b.press("Search streams", "ord")
	b.seeNo("other")
	b.activate("orders")
	b.see(`"n":60`)
	b.expand()
	b.see("{\n  \"n\": 60,\n  \"big\": 9007199254740993,\n  \"tags\": []\n}")
	b.activate("Next")
	b.see(`"n":1,`, "Page 2")

	b.press("Go to an ID, a time or an age like 2h", "2023-11-14T23:12:00Z\r")
	b.until(`document.querySelector("summary")?.textContent.includes('"n":59')`)
	b.activate("Live tail")
	server.Do("XADD", "orders", "*", "fresh", "arrival")
	b.see("arrival")
}

func streamFlow(b *tab, server *resptest.Conn) {
	b.activate("Streams")
	b.activate("Add entry")
	b.press("Stream", "orders")
	b.press("Field name", "item")
	b.press("Field value", "teapot")
	b.confirm("Add", "Added ")
	id := server.Expect("XRANGE orders - +", `[[? ["item" "teapot"]]]`).Items[0].Items[0].Text

	b.activate("orders")
	b.activate("Retention")
	b.press("Maximum age", "soon\r")
	b.see("is not a duration")
	b.press("Maximum age", "7d")
	b.press("Maximum size", "3")
	b.confirm("Apply retention", "Retention saved.")
	server.Expect("WEIR.STREAM GET orders", `["maxage" :604800000 "maxbytes" :3145728 "maxlen" :0]`)

	// Enter alone, in a confirmation, cancels.
	b.activate("Delete " + id)
	b.until(`document.activeElement.textContent === "Cancel"`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.until(`!document.querySelector("dialog")`)
	server.Expect("XLEN orders", ":1")
	b.activate("Delete " + id)
	b.confirm("Delete", "Deleted 1 entry.")
	b.see("This stream is empty.")

	b.activate("Add entry")
	b.press("Field name", "reminder")
	b.press("Delay", "2h")
	b.confirm("Add", "Scheduled the entry.")
	b.activate("Scheduled 1")
	b.see("reminder")
	b.activate("Unschedule")
	b.confirm("Unschedule", "Unscheduled the entry.")
	server.Expect("WEIR.SCHEDULED orders", "[]")
}

// deliver gives three entries of a new stream to a consumer of a new group.
func deliver(server *resptest.Conn, key, group, consumer, value string) {
	server.Do("XGROUP", "CREATE", key, group, "0", "MKSTREAM")
	for _, id := range []string{"1", "2", "3"} {
		server.Do("XADD", key, id, value, value)
	}
	server.Do("XREADGROUP", "GROUP", group, consumer, "STREAMS", key, ">")
}

func groupFlow(b *tab, server *resptest.Conn) {
	deliver(server, "orders", "billing", "ann", "tea")
	b.activate("Groups")
	b.activate("billing")

	b.press("Select 1-0", " ")
	b.activate("Claim")
	b.press("New owner", "bob")
	b.confirm("Claim", "Claimed 1 entry.")
	server.Expect("XPENDING orders billing - + 9 bob", `[["1-0" "bob" :? :1]]`)
	b.press("Select all", " ")
	b.activate("Acknowledge")
	b.confirm("Acknowledge", "Acknowledged 3 entries.")
	b.see("Nothing is pending.", "Caught up")

	b.activate("Edit policy")
	b.press("Redeliver after", "1m30s")
	b.press("Maximum deliveries", "5")
	b.confirm("Save policy", "Policy saved.")
	b.see("1m30s")
	server.Expect("WEIR.GROUP GET orders billing", `["ackwait" :90000 ? ? ? ? "maxdeliveries" :5 ...]`)

	b.activate("Pause")
	b.confirm("Pause", "Paused the group.")
	b.activate("Rewind")
	b.press("Position", "3-0")
	b.confirm("Rewind", "Moved the group.")
	server.Expect("XREADGROUP GROUP billing ann STREAMS orders >", "(nil-array)")
	b.activate("Resume")
	b.confirm("Resume", "Resumed the group.")
	server.Expect("XREADGROUP GROUP billing ann STREAMS orders >", `[["orders" [["3-0" ?]]]]`)
}

// giveUp turns the entries of deliver into dead letters, and returns their IDs.
func giveUp(server *resptest.Conn, key, group string) (ids []string) {
	server.Do("WEIR.GROUP", "SET", key, group, "MAXDELIVERIES", "5")
	server.Do("XNACK", key, group, "FATAL", "IDS", "3", "1-0", "2-0", "3-0")
	server.Await(fmt.Sprintf("XLEN %q", key+":dead"), ":3")
	for _, entry := range server.Do("XRANGE", key+":dead", "-", "+").Items {
		ids = append(ids, entry.Items[0].Text)
	}
	return ids
}

func deadLetterFlow(b *tab, server *resptest.Conn) {
	deliver(server, "orders", "billing", "ann", "poison")
	ids := giveUp(server, "orders", "billing")
	b.see("3 dead letters wait")
	b.activate("Open")
	b.activate("orders:dead")
	b.see("poison", "3 waiting")

	b.press("Select "+ids[0], " ")
	b.activate("Redrive")
	b.confirm("Redrive", "Redrove 1 dead letter.")
	b.see("2 waiting")
	b.press("Select "+ids[1], " ")
	b.activate("Delete")
	b.confirm("Delete", "Deleted 1 entry.")
	b.activate("Dead letters")
	b.activate("Redrive all")
	b.confirm("Redrive", "Redrove 1 dead letter.")
	b.see("No dead letters.")
	server.Expect("XREADGROUP GROUP billing ann STREAMS orders >", `[["orders" [["1-0" ?] ["3-0" ?]]]]`)
}

func channelFlow(b *tab, server *resptest.Conn) {
	b.activate("Channels")
	b.activate("Add capture")
	b.press("Channel pattern", "new*")
	b.press("Stream", "history")
	b.confirm("Capture", "Capture added.")
	b.press("Channel or pattern", "news\r")
	b.see("Waiting for a message")

	b.activate("Publish")
	b.press("Channel", "news")
	b.press("Message", "extra")
	b.confirm("Publish", "Published to 1 subscriber.")
	b.see("extra", "1 message on news")
	server.Expect("XLEN history", ":1")

	b.activate("Stop capturing new*")
	b.confirm("Stop capturing", "Capture removed.")
	server.Expect("WEIR.CAPTURE LIST", "[]")
	b.activate("Overview")
	server.Await("PUBSUB NUMSUB news", `["news" :0]`)
}

// markupFlow uses HTML for every name and value, and visits every page.
func markupFlow(b *tab, server *resptest.Conn) {
	const html = `<img src=x onerror="window.ran=1"><script>window.ran=1</script></td>&amp;/../?#%`
	const intact = `!window.ran && !document.querySelector("main :is(img, script)")`
	deliver(server, html, html, html, html)
	giveUp(server, html, html)
	server.Do("XADD", html, "4", "json", fmt.Sprintf(`{%q:[%[1]q]}`, html))
	server.Do("XREADGROUP", "GROUP", html, html, "STREAMS", html, ">")
	server.Do("WEIR.SCHEDULE", html, "IN", "3600000", html, html)
	server.Do("WEIR.CAPTURE", "ADD", html, "history")

	b.see("dead letters wait")
	b.until(intact)
	key := url.QueryEscape(html)
	for _, page := range []struct{ address, then string }{
		{"streams", "Retention"}, {"groups", "Has work"}, {"group?key=" + key + "&group=" + key, "4-0"}, {"dead", "Redrive all"},
		{"letters?key=" + key + ":dead", "3 waiting"}, {"stream?tab=scheduled&key=" + key, "Unschedule"}, {"channels", "history"},
	} {
		b.visit(page.address)
		b.see(page.then, html)
		b.until(intact)
	}
	b.activate("Listen")
	server.Await("PUBSUB NUMPAT", ":1")
	server.Do("PUBLISH", html, html)
	b.expand()
	b.until(intact)

	b.activate("Streams")
	b.activate(html)
	b.expand()
	b.until(fmt.Sprintf(`JSON.parse(document.querySelector("details pre").textContent)[%q][0] === %[1]q`, html))
	b.until(intact)
}

func phoneFlow(b *tab, server *resptest.Conn) {
	const name = "a-long-name-that-has-nowhere-to-break_0123456789012345678901234567890123456789"
	deliver(server, name, name, name, name)
	b.do(chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile))
	for _, page := range [][2]string{
		{"", "in 1 group"}, {"streams", name}, {"groups", name}, {"stream?key=" + name, "3-0"},
		{"group?key=" + name + "&group=" + name, "2-0"}, {"channels", "No captures."},
	} {
		b.visit(page[0])
		b.see(page[1])
		b.until(`document.documentElement.scrollWidth <= 360`)
	}
	b.activate("Switch between light and dark")
	b.until(`getComputedStyle(document.body).backgroundColor === "rgb(13, 18, 23)"`)
}

func testLogin(t *testing.T, browser context.Context) {
	b := newTab(t, browser, serve(t, weirtest.Start(t, "requirepass", "secret").URL()), "streams")
	b.press("Password", "wrong\r")
	b.see("Wrong user or password.")
	b.press("Password", "secret\r")
	b.see("No streams yet.")
	b.activate("Log out")
	b.see("Use the server's password")
}

func testRedis(t *testing.T, browser context.Context) {
	redis := testenv.Redis(t)
	deliver(resptest.Dial(t, redis.Addr()), "orders", "billing", "ann", "tea")
	b := newTab(t, browser, serve(t, redis.URL()), "")
	b.see("Redis 8.8", "Calls per second", "in 1 group")
	b.activate("Groups")
	b.activate("billing")
	b.see("ann", "3-0", "Rewind")
	b.seeNo("Policy")
	b.activate("orders")
	b.see("tea", "ever added")
	b.seeNo("Retention")

	redis.Kill()
	b.see("The server cannot be reached.")
	redis.Start()
	b.see("not found")
}
