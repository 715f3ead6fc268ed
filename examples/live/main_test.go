//go:build integration

package main

import (
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/weir/weir/internal/testenv"
)

func TestIntegrationPage(t *testing.T) {
	port := strconv.Itoa(testenv.FreePort(t))
	site := httptest.NewServer(handler("http://127.0.0.1:" + port))
	defer site.Close()
	server := testenv.Weir(t, "--http-port", port, "--http-origins", site.URL)
	browser := testenv.Chromium(t)
	do := func(steps ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		if err := chromedp.Do(browser, steps...); err != nil {
			t.Fatal(err)
		}
	}
	await := func(expression, want string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
			got, err := chromedp.Run(browser, chromedp.Evaluate[string](expression))
			if err == nil && got == want {
				return
			}
			if time.Now().After(deadline) {
				t.Fatalf("%s is %q, want %q: %v", expression, got, want, err)
			}
		}
	}
	const status = `document.querySelector("#status").textContent`
	const notes = `[...document.querySelectorAll("li")].map(li => li.lastChild.textContent).join()`

	do(chromedp.Navigate(site.URL))
	await(status, "Live")
	await("document.activeElement.name", "text")
	do(chromedp.KeyEvent("<b>first</b>\r"))
	await(notes, "<b>first</b>")
	await(`document.querySelector("input").value`, "")
	server.Stop()
	await(status, "Reconnecting…")
	server.Start()
	await(status, "Live")
	do(chromedp.KeyEvent("second\r"))
	await(notes, "second,<b>first</b>")
}
