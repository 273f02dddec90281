package service_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/couplet-db/couplet/internal/demo"
)

var screenshots = flag.String("screenshots", "", "a `directory` for a picture of each page of the console")

// browser is a headless Chromium that has signed in, and agrees to every question.
type browser struct {
	*site
	ctx context.Context
}

func (s *site) browse(path string) browser {
	s.t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	s.t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	s.t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	s.t.Cleanup(cancel)
	b := browser{s, ctx}
	b.do(chromedp.EmulateViewport(1200, 700), chromedp.Navigate(s.url+path))
	questions := chromedp.Events(ctx, page.JavascriptDialogOpening)
	go func() {
		for _, err := range questions {
			if err == nil {
				_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
			}
		}
	}()
	b.capture("signin")
	b.follow(chromedp.SendKeys(chromedp.CSS("[name=name]"), "Dana\t"+s.token+kb.Enter))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.must(chromedp.Do(b.ctx, steps...))
}

// follow takes a step that leads to another page.
func (b browser) follow(step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	response, err := chromedp.RunResponse(b.ctx, step)
	if b.must(err); response.Status != 200 {
		b.t.Fatalf("status %d:\n%s", response.Status, b.text("body"))
	}
}

func evaluate[T any](b browser, script string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(script, args...)))
	b.must(err)
	return value
}

func (b browser) text(selector string) string {
	return evaluate[string](b, "document.querySelector(%q).innerText", selector)
}

// press uses the keyboard. Finding and focusing are one step, since a live page may replace the element.
func (b browser) press(selector, key string) chromedp.Action[chromedp.Void] {
	b.t.Helper()
	b.await("(e => (e?.focus(), e === document.activeElement))(document.querySelector(%q))", selector)
	return chromedp.KeyEvent(key)
}

func (b browser) await(script string, args ...any) {
	b.t.Helper()
	_, err := chromedp.Run(b.ctx, chromedp.Poll[bool](fmt.Sprintf(script, args...), chromedp.WithPollingInterval(20*time.Millisecond), chromedp.WithPollingTimeout(time.Minute)))
	b.must(err)
}

func (b browser) capture(name string) {
	b.t.Helper()
	if *screenshots != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		b.must(err)
		b.must(os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}

func TestReviewAndReleaseInABrowser(t *testing.T) {
	const markup = `<img src=x onerror="document.title='run'"><b>Ann</b>`
	s := newSite(t, "", onRequest)
	s.deliver(60, "Oslo")
	s.must(s.run())
	s.Exec("UPDATE person SET city = 'Lima', name = CASE id WHEN 1 THEN $1 ELSE name END WHERE id < 60", markup)
	s.Exec("DELETE FROM person WHERE id = 60")
	s.start()
	b := s.browse("/overrides")
	s.mentions(b.text("main"), markup, "1 to 50 of 61")
	s.equal(evaluate[int](b, "document.querySelectorAll('main img, main b').length"), 0)

	b.follow(b.press("[aria-label='Release 1 name']", kb.Enter))
	s.equal(s.Value("SELECT * FROM person WHERE id = 1"), "1|Name 1|Lima")
	b.follow(b.press("[rel=next]", kb.Enter))
	b.do(b.press("#all", " "))
	b.do(b.press("[aria-label='Select 55 city']", " "))
	b.follow(b.press("#release", kb.Enter))
	s.equal(s.Rows("SELECT id FROM person WHERE city = 'Oslo' ORDER BY id"), []string{"51", "52", "53", "54", "56", "57", "58", "59", "60"})
	b.follow(b.press("#released a", kb.Enter))
	s.mentions(b.text("main"), "Dana (shared token)", "Lima → Oslo")

	b.do(chromedp.Navigate(s.url + "/overrides"))
	b.follow(chromedp.SendKeys(chromedp.CSS("[name=q]"), "55"+kb.Enter))
	s.mentions(b.text("main"), "1 to 1 of 1")
}

func TestApprovingAGuardInABrowser(t *testing.T) {
	s := newSite(t, "", onRequest)
	s.deliver(40, "Oslo")
	s.must(s.run())
	s.deliver(20, "Oslo")
	s.start()
	b := s.browse("/streams/hr")
	review := func() {
		b.follow(b.press("#run", kb.Enter))
		b.follow(b.press(".stopped #review", kb.Enter))
	}
	review()
	s.mentions(b.text("main"), "20 of the 40 rows", "Name 21", "Name 40")

	s.deliver(20, "Rome") // As many rows leave, and yet it is another delivery.
	b.follow(b.press("#approve", kb.Enter))
	b.await("document.querySelector('.notice.failed')?.innerText.includes('the approval is for the delivery of run 2')")
	s.equal(s.Value("SELECT count(*), max(city) FROM person"), "40|Oslo")

	review()
	b.follow(b.press("#approve", kb.Enter))
	b.await("document.querySelector('#history').innerText.includes('20 updated, 20 deleted')")
	s.equal(s.Value("SELECT count(*), max(city) FROM person"), "20|Rome")
	s.equal(s.Value("SELECT approves, requested_by FROM couplet.runs WHERE id = 5"), "4|Dana (shared token)")
}

func TestEveryPageOfTheDemoFitsItsScreen(t *testing.T) {
	s := newSite(t, "", onRequest)
	s.Exec("DROP TABLE person")
	s.dir, s.vars = t.TempDir(), map[string]string{"DATABASE_URL": s.URL}
	_, err := demo.Showcase(t.Context(), s.URL, s.dir)
	s.must(err)
	s.start()
	s.awaitJobs(2, anyJob)
	latest := func(condition string) string {
		return "/runs/" + s.Value("SELECT max(id) FROM couplet.runs WHERE "+condition)
	}
	b := s.browse("/")
	for scheme, width := range map[string]int64{"light": 1200, "dark": 380} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		s.must(err)
		b.do(chromedp.EmulateViewport(width, 500))
		fits := func(name, part string) {
			b.capture(name + "-" + scheme)
			s.mentions(b.text("main"), part)
			s.equal(evaluate[bool](b, "document.documentElement.scrollWidth <= %d", width), true)
		}
		for _, p := range [][3]string{
			{"overview", "/", "stopped by a guard"}, {"overrides", "/overrides", "Bob Okafor"}, {"error", "/runs/0", "has no run"},
			{"guard", latest("guards IS NOT NULL"), "left upstream"}, {"rejects", latest("refresh -> 'rejected' > '0'"), "on request"},
			{"failure", latest("stream = 'hr' AND status = 'failed'"), "duplicate handle"}, {"run", latest("stream = 'hr'"), "A sample of the changes"},
			{"stream", "/streams/hr", "1 held"}, {"stopped", "/streams/catalogue", "Review the rows at stake"},
		} {
			b.do(chromedp.Navigate(s.url + p[1]))
			fits(p[0], p[2])
		}
		b.follow(b.press("#plan", kb.Enter))
		fits("plan", "A guard would stop the run")
	}
}
