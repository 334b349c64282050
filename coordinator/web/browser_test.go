package web_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"mars/client"
	"mars/cmd/mars/app/servetest"
	"mars/internal/testenv"
)

// patience is generous because it is only ever used up by a failure.
const patience = 2 * time.Minute

// chromium is the one browser of all tests. Each test's server has a port, and so a storage, of its own.
var chromium struct {
	once sync.Once
	ctx  context.Context
	err  error
	stop func()
}

func TestMain(m *testing.M) {
	m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
}

func startChromium(program string) error {
	// Killed, Chromium leaves a folder in TMPDIR. It holds a socket, for whose path t.TempDir can be too long.
	scratch, err := os.MkdirTemp("/tmp", "mars")
	if err != nil {
		return err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.Env("TMPDIR="+scratch), chromedp.DisableGPU,
		chromedp.StartTimeout(patience), chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stop := chromedp.NewContext(allocator)
	chromium.ctx, chromium.stop = ctx, func() {
		stop()
		stopAllocator()
		_ = os.RemoveAll(scratch)
	}
	if err := chromedp.Do(ctx); err != nil {
		return err
	}
	_, err = chromedp.CallBrowser(ctx, cdpbrowser.SetPermission, cdpbrowser.SetPermissionParams{
		Permission: &cdpbrowser.PermissionDescriptor{Name: "clipboard-write"}, Setting: cdpbrowser.PermissionSettingGranted,
	})
	return err
}

// screen is the size of a window.
type screen struct {
	name          string
	width, height int64
}

var desktop, phone = screen{"desktop", 1280, 800}, screen{"phone", 390, 800}

// onEachScreen runs a test at the width of a desktop and at that of a phone.
func onEachScreen(t *testing.T, test func(*testing.T, *browser)) {
	t.Parallel()
	for _, size := range []screen{desktop, phone} {
		t.Run(size.name, func(t *testing.T) {
			t.Parallel()
			test(t, newBrowser(t, size))
		})
	}
}

// browser is one window. An exception or a breach of the content policy fails the test.
type browser struct {
	t   testing.TB
	ctx context.Context
	screen
}

func newBrowser(t testing.TB, size screen) *browser {
	t.Helper()
	program := testenv.Need(t, "chromium")
	chromium.once.Do(func() { chromium.err = startChromium(program) })
	testenv.Must(t, chromium.err)
	ctx, stop := chromedp.NewContext(chromium.ctx, chromedp.WithNewWindow(true))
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
		<-watched
	})
	testenv.Must(t, chromedp.Do(ctx, chromedp.EmulateViewport(size.width, size.height)))
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	testenv.Must(t, err)
	return &browser{t, ctx, size}
}

const firstPage = "What needs you"

// signIn follows a sign-in link that was made with a token.
func (b *browser) signIn(address, token string) {
	b.t.Helper()
	link, err := client.New(address, token, nil).SignInLink(b.t.Context())
	testenv.Must(b.t, err)
	b.do(chromedp.Navigate(link))
	b.see("h1", firstPage)
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	testenv.Must(b.t, chromedp.Do(ctx, steps...))
}

func (b *browser) eval(format string, args ...any) string {
	b.t.Helper()
	script := "Promise.resolve(" + fmt.Sprintf(format, args...) + ").then(String)"
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
	testenv.Must(b.t, err)
	return value
}

// open goes to a page without reloading the document, and returns once the page before it has gone.
func (b *browser) open(page string) {
	b.eval(`location.hash === %[1]q || new Promise((done) => {
		addEventListener("hashchange", () => setTimeout(done), { once: true });
		location.hash = %[1]q;
	})`, page)
}

// until waits for a JavaScript condition.
func (b *browser) until(format string, args ...any) {
	b.t.Helper()
	tick := time.NewTicker(40 * time.Millisecond)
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

// seeNo waits until there is no such element.
func (b *browser) seeNo(selector, text string) {
	b.t.Helper()
	b.until("!"+findElement, selector, text)
}

// press tabs to the element that holds text, and presses Enter.
func (b *browser) press(selector, text string) {
	b.t.Helper()
	b.tabTo(selector, text)
	b.do(chromedp.KeyEvent("\r"))
}

// tabTo starts at the control before the element, which is quick and still shows that the Tab key reaches it.
func (b *browser) tabTo(selector, text string) {
	b.t.Helper()
	b.see(selector, text)
	b.eval(`(target => {
		const all = [...(target?.closest("dialog") ?? document).querySelectorAll("a, button, input, select, textarea, summary, [tabindex='0']")];
		if (target !== document.activeElement) all.slice(0, all.indexOf(target)).findLast(e => e.checkVisibility())?.focus();
	})(`+findElement+")", selector, text)
	for range 200 {
		if b.eval("document.activeElement === "+findElement, selector, text) == "true" {
			return
		}
		b.do(chromedp.KeyEvent("\t"))
	}
	b.t.Fatalf("the Tab key never reaches %s with %q", selector, text)
}

// fill types text in place of what the field with this name holds.
func (b *browser) fill(name, text string) {
	b.t.Helper()
	b.tabTo("[name="+name+"]", "")
	b.eval("document.activeElement.select()")
	b.do(chromedp.KeyEvent(kb.Backspace + text))
}

// choose picks the option that holds text. A headless browser shows no list to pick from.
func (b *browser) choose(name, text string) {
	b.t.Helper()
	const option = "[...document.querySelectorAll('[name=%s] option')].find(o => o.text.includes(%q))"
	b.until(option, name, text)
	b.tabTo("[name="+name+"]", "")
	b.eval("(o => { o.selected = true; o.parentElement.dispatchEvent(new Event('input', { bubbles: true })) })("+option+")", name, text)
}

// doubleClick clicks twice on one spot. between is called after the first click.
func (b *browser) doubleClick(selector, text string, between func()) {
	b.t.Helper()
	b.see(selector, text)
	var x, y float64
	_, err := fmt.Sscan(b.eval(`(e => {
		e.scrollIntoView({ block: "center" });
		const box = e.getBoundingClientRect();
		return (box.x + 20) + " " + (box.y + box.height / 2);
	})(`+findElement+")", selector, text), &x, &y)
	testenv.Must(b.t, err)
	b.do(chromedp.MouseClickXY(x, y))
	between()
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
}

func (b *browser) lacks(texts ...string) {
	b.t.Helper()
	page := b.eval("document.body.textContent")
	for _, text := range texts {
		if strings.Contains(page, text) {
			b.t.Errorf("the page holds %q:\n%s", text, page)
		}
	}
}

// findCutText lists the elements that stick out of the window or, on a phone, hide some of their text sideways.
const findCutText = `[...document.querySelectorAll("body *")].filter((e) => e.checkVisibility() && !e.closest("svg, select, .skip") && (
	e.getBoundingClientRect().right > document.documentElement.clientWidth + 1 ||
	innerWidth < 700 && !e.matches("input, textarea") && getComputedStyle(e).overflowX !== "visible" && e.scrollWidth > e.clientWidth + 1
)).slice(0, 5).map((e) => e.outerHTML.slice(0, 150)).join("\n")`

const findViolations = `axe.run({ resultTypes: ["violations"], preload: false, %s }).then(({ violations }) => violations
	.filter(({ impact }) => impact === "serious" || impact === "critical")
	.map(({ id, nodes }) => id + ": " + nodes.slice(0, 3).map((node) => node.html.slice(0, 150) + " " + node.failureSummary)).join("\n"))`

// audit checks that the page as it stands fits its window, and that axe-core finds nothing serious in either theme.
// With MARS_SCREENSHOTS set to a folder, it also saves a picture there.
func (b *browser) audit(name string) {
	b.t.Helper()
	b.seeNo(".loading", "")
	b.lacks("NaN", "undefined", "[object")
	if cut := b.eval("%s", findCutText); cut != "" {
		b.t.Errorf("%s is cut:\n%s", name, cut)
	}
	if b.eval("typeof axe") == "undefined" {
		source, err := os.ReadFile(testenv.Runner(b.t, "node_modules/axe-core/axe.min.js"))
		testenv.Must(b.t, err)
		b.eval("(() => {%s\n})()", source)
	}
	// A theme changes only colours, so the second needs only the rules about them.
	for _, theme := range [][2]string{{"dark", `runOnly: ["color-contrast", "link-in-text-block"]`}, {"light", ""}} {
		b.eval("document.documentElement.dataset.theme = %q", theme[0])
		if found := b.eval(findViolations, theme[1]); found != "" {
			b.t.Errorf("%s, %s:\n%s", name, theme[0], found)
		}
		if dir := os.Getenv("MARS_SCREENSHOTS"); dir != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			testenv.Must(b.t, err)
			testenv.Must(b.t, os.WriteFile(filepath.Join(dir, name+"-"+b.name+"-"+theme[0]+".png"), picture, 0o644))
		}
	}
}

// network stands between a browser and a server. It counts what the browser posts, and can go down.
type network struct {
	URL   string
	down  atomic.Bool
	posts atomic.Int32
}

func startNetwork(t *testing.T, s *servetest.Server) *network {
	target, err := url.Parse(s.URL)
	testenv.Must(t, err)
	n, proxy := &network{}, httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if n.down.Load() {
			panic(http.ErrAbortHandler)
		}
		if req.Method == http.MethodPost && !strings.Contains(req.URL.Path, "/session") {
			n.posts.Add(1)
		}
		proxy.ServeHTTP(w, req)
	}))
	t.Cleanup(server.Close)
	n.URL = server.URL
	return n
}
