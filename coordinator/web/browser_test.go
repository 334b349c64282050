package web_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"mars/cmd/mars/app/servetest"
	"mars/internal/testenv"
)

// patience is generous because it is only ever used up by a failure.
const patience = 2 * time.Minute

// browser is a headless Chromium with one tab. An exception or a breach of the content policy fails the test.
type browser struct {
	t   testing.TB
	ctx context.Context
}

func newBrowser(t testing.TB) *browser {
	t.Helper()
	chromium := testenv.Need(t, "chromium")
	// Killed, Chromium leaves a folder in TMPDIR. It holds a socket, for whose path t.TempDir can be too long.
	scratch, err := os.MkdirTemp("/tmp", "mars")
	testenv.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(scratch) })
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium), chromedp.Env("TMPDIR="+scratch), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.StartTimeout(patience), chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stop := chromedp.NewContext(allocator)
	watched := make(chan struct{})
	messages := chromedp.Console(ctx)
	go func() {
		defer close(watched)
		for message, err := range messages {
			if err == nil && message.Source != "network" && (message.IsException() || message.Type == "error") {
				t.Errorf("the page's console: %s", message)
			}
		}
	}()
	t.Cleanup(func() {
		stop()
		stopAllocator()
		<-watched
	})
	testenv.Must(t, chromedp.Do(ctx))
	return &browser{t, ctx}
}

// signedIn returns a browser that has followed the sign-in link.
func signedIn(t testing.TB, s *servetest.Server) *browser {
	t.Helper()
	b := newBrowser(t)
	b.do(chromedp.Navigate(s.SignInLink()))
	b.see("h1", "Fleet")
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	testenv.Must(b.t, chromedp.Do(ctx, steps...))
}

func (b *browser) eval(format string, args ...any) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, args...)+")"))
	testenv.Must(b.t, err)
	return value
}

// open goes to a page without reloading the document.
func (b *browser) open(page string) { b.eval("location.hash = %q", page) }

// until waits for a JavaScript condition.
func (b *browser) until(format string, args ...any) {
	b.t.Helper()
	tick := time.NewTicker(10 * time.Millisecond)
	defer tick.Stop()
	for deadline := time.Now().Add(patience); b.eval("Boolean("+format+")", args...) != "true"; <-tick.C {
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s\nthe page says:\n%s", fmt.Sprintf(format, args...), b.eval("document.body.innerText"))
		}
	}
}

const findElement = "[...document.querySelectorAll(%q)].find(e => e.checkVisibility() && e.textContent.includes(%q))"

// see waits for a visible element that holds text.
func (b *browser) see(selector, text string) {
	b.t.Helper()
	b.until(findElement, selector, text)
}

// press tabs to the element that holds text, and presses Enter. No test uses the mouse.
func (b *browser) press(selector, text string) {
	b.t.Helper()
	b.tabTo(selector, text)
	b.do(chromedp.KeyEvent("\r"))
}

func (b *browser) tabTo(selector, text string) {
	b.t.Helper()
	b.see(selector, text)
	for range 200 {
		if b.eval("document.activeElement === "+findElement, selector, text) == "true" {
			return
		}
		b.do(chromedp.KeyEvent("\t"))
	}
	b.t.Fatalf("the Tab key never reaches %s with %q", selector, text)
}

func (b *browser) lacks(text string) {
	b.t.Helper()
	if page := b.eval("document.body.textContent"); strings.Contains(page, text) {
		b.t.Errorf("the page holds %q:\n%s", text, page)
	}
}
