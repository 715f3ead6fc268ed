//go:build integration

package dashboard_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// tab drives one browser tab with real input events. It finds controls as a
// person does, by what they say. An open dialog hides the rest of the page.
type tab struct {
	t   *testing.T
	ctx context.Context
}

const findControl = `((name) => [...(document.querySelector("dialog[open]") ?? document).querySelectorAll("a, button, input, textarea, select, summary")]
	.find((e) => !e.disabled && e.checkVisibility() &&
		[e.ariaLabel, e.labels?.[0]?.firstChild.textContent, e.textContent.trim()].includes(name)))`

// newTab opens a page with storage of its own. The test fails if the page
// throws, or breaks its content security policy.
func newTab(t *testing.T, browser context.Context, s *site, page string) *tab {
	ctx, cancel := chromedp.NewContext(browser, chromedp.WithNewBrowserContext(), chromedp.WithNewWindow(true))
	b := &tab{t, ctx}
	t.Cleanup(cancel)
	b.do(chromedp.Navigate(s.url + "/#/" + page))
	b.until(`(window.faults = [], ["error", "unhandledrejection", "securitypolicyviolation"].map((kind) =>
		addEventListener(kind, (e) => faults.push(String(e.message ?? e.reason ?? e.violatedDirective)))))`)
	t.Cleanup(func() {
		if faults, err := chromedp.Run(ctx, chromedp.Evaluate[[]string](`window.faults ?? []`)); err != nil || len(faults) > 0 {
			t.Errorf("faults in the page: %q, %v", faults, err)
		}
	})
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// until waits for a JavaScript expression to be true, across reloads.
func (b *tab) until(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		ok, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		if ok {
			return
		}
		if time.Now().After(deadline) {
			text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
			b.t.Fatalf("never true: %s (%v)\nthe page says: %.2000s", expression, err, text)
		}
	}
}

func (b *tab) see(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf("document.body.innerText.includes(%q)", text))
	}
}

func (b *tab) seeNo(text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`!document.querySelector("main").innerText.includes(%q)`, text))
}

func (b *tab) visit(page string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`location.hash = %q`, "#/"+page))
}

// press focuses a control and presses a key on it, so every flow is also shown
// to work by keyboard.
func (b *tab) press(name, keys string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`((e) => e && (e.focus(), e.select?.(), document.activeElement === e))(%s(%q))`, findControl, name))
	b.do(chromedp.KeyEvent(keys))
}

func (b *tab) activate(name string) {
	b.t.Helper()
	b.press(name, "\r")
}

// confirm presses a dialog's button, and waits for it to close with a message.
func (b *tab) confirm(verb, outcome string) {
	b.t.Helper()
	b.until(`document.querySelector("dialog[open]")`)
	b.activate(verb)
	b.see(outcome)
	b.until(`!document.querySelector("dialog")`)
}

// expand opens the first message of a list with the mouse.
func (b *tab) expand() {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS("summary")))
	b.until(`document.querySelector("details[open] .payload")`)
}
