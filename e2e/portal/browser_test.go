package portal

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/need"
)

// browser is a real Chromium that is worked by keyboard, but for double clicks. Any exception, or request to another
// host, fails the test.
type browser struct {
	*site
	ctx context.Context
	axe string
}

func newSiteForBrowser(t *testing.T, tail string) *site {
	skipBrowserIfShort(t)
	return newSite(t, tail)
}

func skipBrowserIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("make e2e runs the tests that need a browser")
	}
}

func (s *site) browser(login string) *browser {
	t := s.t
	program, err := exec.LookPath(cmp.Or(os.Getenv("ASSAY_TEST_CHROMIUM"), "chromium"))
	if err != nil {
		need.Missing(t, "chromium, or its path in ASSAY_TEST_CHROMIUM")
	}
	axe, err := os.ReadFile(filepath.Join(stack.Tool(t, "", "scripts/web-tools"), "axe-core/axe.min.js"))
	require.NoError(t, err)
	ctx, stop := chromedp.NewExecAllocator(
		context.Background(),
		append(
			chromedp.DefaultExecAllocatorOptions[:],
			chromedp.ExecPath(program),
			chromedp.Flag(
				"no-sandbox",
				os.Geteuid() == 0,
			),
			chromedp.Flag("disable-component-update", true),
			chromedp.Flag("disable-quic", true),
			chromedp.WSURLReadTimeout(time.Minute),
		)...)
	t.Cleanup(stop)
	ctx, _ = chromedp.NewContext(ctx, chromedp.WithErrorf(func(string, ...any) {}))
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			t.Errorf("the page threw: %v", event.ExceptionDetails)
		case *network.EventRequestWillBeSent:
			assert.Regexp(t, `^(http://127\.0\.0\.1:|data:)`, event.Request.URL)
		}
	}))
	b := &browser{s, ctx, string(axe)}
	s.GitHub.Browse(login)
	return b
}

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, actions...))
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.do(
		chromedp.Navigate(b.url+strings.ReplaceAll(path, "{id}", fmt.Sprint(b.repo.ID))),
		chromedp.WaitReady(chromedp.CSS(".loaded")),
	)
}

// evaluate gives nothing while a page is being replaced.
func (b *browser) evaluate(expression string) (result string) {
	result, _ = chromedp.Run(b.ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
	return result
}

// awaitText waits until the page, the widget and the fields show a text, or until none does. It gives what they show.
func (b *browser) awaitText(text string, wanted bool) (shown string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		shown = b.evaluate(`{ const widget = document.querySelector("#assay-widget")?.shadowRoot.lastChild;
			const fields = [document, widget].flatMap((root) => [...(root?.querySelectorAll("input, textarea") ?? [])]);
			[document.body.innerText, widget?.innerText, ...fields.map((field) => field.value)].join("\n") }`)
		if shown != "" && strings.Contains(shown, text) == wanted {
			break
		}
	}
	return shown
}

// see waits until the text is shown.
func (b *browser) see(text string) {
	b.t.Helper()
	require.Contains(b.t, b.awaitText(text, true), text)
}

// miss waits until the text is not shown.
func (b *browser) miss(text string) {
	b.t.Helper()
	require.NotContains(b.t, b.awaitText(text, false), text)
}

// until waits for an expression to be true.
func (b *browser) until(expression string) {
	b.t.Helper()
	holds := func() bool {
		value, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](expression))
		return value
	}
	require.Eventually(b.t, holds, time.Minute, 50*time.Millisecond, expression)
}

// click uses the mouse on the first control with that name. The second of two clicks comes once the page has dealt
// with the first, and lands on whatever is there by then.
func (b *browser) click(name string, times int64) {
	b.t.Helper()
	var at struct{ X, Y float64 }
	require.NoError(b.t, json.Unmarshal([]byte(b.evaluate(fmt.Sprintf(`{
		const e = [...document.querySelectorAll("a, button")].find((e) => e.textContent === %q);
		e.scrollIntoView({block: "center"});
		const box = e.getBoundingClientRect();
		JSON.stringify({x: box.right - 9, y: box.y + box.height / 2}) }`, name))), &at), name)
	for count := range times {
		b.do(chromedp.MouseClickXY(at.X, at.Y, chromedp.ClickCount(int(count+1))))
		b.until(`!document.querySelector("form[aria-busy=true]")`)
	}
}

// reach presses Tab until the focus is on the control with that name.
func (b *browser) reach(name string) {
	b.t.Helper()
	for range 80 {
		focused := b.evaluate(`{ const e = document.activeElement.shadowRoot?.activeElement ?? document.activeElement;
			e === document.body ? "" : (e.ariaLabel ?? e.labels?.[0]?.textContent ?? e.textContent) }`)
		if strings.HasPrefix(focused, name) {
			return
		}
		b.do(chromedp.KeyEvent("\t"))
	}
	b.t.Fatalf("the keyboard cannot reach %q", name)
}

// press types into a control, if there is text, and presses Enter.
func (b *browser) press(name string, text ...string) {
	b.t.Helper()
	b.reach(name)
	b.do(chromedp.KeyEvent(strings.Join(text, "") + "\r"))
}

// inspect runs axe on the page in both colour schemes and at both sizes. With ASSAY_TEST_SCREENSHOTS, it saves each
// there.
func (b *browser) inspect(name string) {
	b.t.Helper()
	b.evaluate(b.axe)
	for _, look := range []struct {
		scheme string
		width  int64
	}{{"dark", 390}, {"light", 390}, {"dark", 1200}, {"light", 1200}} {
		b.do(chromedp.EmulateViewport(look.width, 800))
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
			emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}},
			})
		require.NoError(b.t, err)
		var problems []string
		require.NoError(
			b.t,
			json.Unmarshal([]byte(b.evaluate(`axe.run({preload: false}).then((found) => JSON.stringify([
			...found.violations.filter((v) => ["serious", "critical"].includes(v.impact)).map((v) `+
				`=> v.id + ": " + v.nodes[0].html),
			...(document.documentElement.scrollWidth > innerWidth ? ["it is wider than the screen"] `+
				`: [])]))`)), &problems),
		)
		assert.Empty(b.t, problems, "%s, %+v", name, look)
		if dir := os.Getenv("ASSAY_TEST_SCREENSHOTS"); dir != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			require.NoError(b.t, err)
			require.NoError(
				b.t,
				os.WriteFile(
					filepath.Join(dir, fmt.Sprintf("%s-%s-%d.png", name, look.scheme, look.width)), picture, 0o644,
				),
			)
		}
	}
}
