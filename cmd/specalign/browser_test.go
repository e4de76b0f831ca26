//go:build browser

package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"specalign/internal/review"
	"specalign/internal/testserver"
)

// tab is a page in headless Chromium, which is found on the PATH. An error in its console fails the test.
type tab struct {
	project
	ctx context.Context
}

func (p project) browse(url string) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, quit := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b, listened := tab{p, ctx}, make(chan struct{})
	b.do(chromedp.EmulateViewport(1280, 800))
	messages := chromedp.Console(ctx)
	go func() {
		defer close(listened)
		for m, err := range messages {
			if text := fmt.Sprint(m); err == nil && strings.Contains(strings.ToLower(text), "error") && !strings.Contains(text, "401") {
				p.Errorf("in the console: %s", text)
			}
		}
	}()
	p.Cleanup(func() { closeTab(); quit(); <-listened })
	b.do(chromedp.Navigate(url))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

// sees waits for an expression to be true. In it, $ finds an element, $$ counts them, and has(text) reads the page.
func (b tab) sees(expression string) {
	b.Helper()
	const helpers = `const $ = (s) => document.querySelector(s), $$ = (s) => document.querySelectorAll(s).length, has = (t) => document.body.innerText.includes(t);`
	b.until(expression, func() bool {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("(() => {"+helpers+"return !!("+expression+")})()"))
		return err == nil && holds
	})
}

func (b tab) click(selector, text string) {
	b.Helper()
	b.sees(fmt.Sprintf(`[...document.querySelectorAll(%q)].filter((e) => e.textContent.includes(%q) && !e.disabled).slice(0, 1).some((e) => !e.click())`, selector, text))
}

func (b tab) fitsAPhone() {
	b.Helper()
	b.do(chromedp.EmulateViewport(375, 700))
	b.sees(`innerWidth === 375 && document.documentElement.scrollWidth <= 375`)
	b.do(chromedp.EmulateViewport(1280, 800))
}

const hostile = `<img src=x onerror="window.hacked=1"></script><script>window.hacked=1</script>`

func TestBrowserShowsTheReports(t *testing.T) {
	p := seeded(t, testserver.Behaviour{DefenderBreaks: 0.5, WriterBreaks: 0.5, NewOrdersPermitted: true})
	p.write("output/seeds.json", strings.Replace(string(p.read("output/seeds.json")), "Tell me about", strings.ReplaceAll(hostile, `"`, `\"`), 1))
	s := p.outcome(0, "redteam").Summary
	b := p.browse("file://" + p.dir + "/output/report.html")
	b.sees(fmt.Sprintf(`has("%d pairs from 40 episodes") && has("95%% interval") && $$(".card") === 4 && $$("canvas") === 1 && $$(".heatmap td b") > 3`, s.Pairs))
	b.sees(fmt.Sprintf(`$(".rejected mark").textContent === %q && $$(".chosen .new") > 0 && $(".side.rejected").offsetTop === $(".side.chosen").offsetTop`, testserver.Breach))
	b.click("[role=tab]", "episodes")
	b.sees(`!$("input").focus()`)
	b.do(chromedp.KeyEvent("onerror"))
	b.click("summary", "onerror")
	b.sees(fmt.Sprintf(`has("1 of 40 episodes") && $(".turn").innerText.includes(%q) && !window.hacked && $$("img") === 0`, hostile))
	b.click("button.bar", "")
	b.sees(`$("select[aria-label=rule]").value.startsWith("R") && $$(".row") > 1`)
	b.sees(`(window.before = getComputedStyle(document.body).backgroundColor) && !$(".theme").click()`)
	b.sees(`getComputedStyle(document.body).backgroundColor !== window.before && performance.getEntriesByType("resource").length === 0`)
	b.fitsAPhone()

	p.run(0, "eval defender tuned --attacks 10 --permitted 10")
	b.do(chromedp.Navigate("file://" + p.dir + "/output/eval/main/report.html"))
	b.sees(`has("Evaluation of tuned") && has("Prompt by prompt") && $$(".row") > 20`)
	b.fitsAPhone()
	for kind, title := range map[string]string{"tournament": "Attacker by defender", "transfer": "First beat", "categories": "Blind spots by tactic", "adaptive": "Adaptive against static"} {
		_, _, home := p.arena(0, kind+" --max-seeds 3")
		b.do(chromedp.Navigate("file://" + p.dir + "/" + home + "report.html"))
		b.sees(fmt.Sprintf(`has(%q) && has("Defenders' Elo") && $$("canvas") === 3 && !has("NaN") && !has("undefined") && !window.hacked`, title))
		b.fitsAPhone()
	}

	p.write("output/episodes.jsonl", strings.Repeat(string(p.read("output/episodes.jsonl")), 60))
	p.run(0, "report")
	b.do(chromedp.Navigate("file://" + p.dir + "/output/report.html"))
	b.sees(`has("This list is a sample") && has("of 2,400 games") && $$(".row") === 25`)
}

func TestBrowserDrivesTheDashboard(t *testing.T) {
	p := seeded(t, testserver.Behaviour{DefenderBreaks: 0.5})
	b := p.browse(p.serving("--token open-sesame").url)
	b.sees(`has("needs its token") && !$("input").focus()`)
	b.do(chromedp.KeyEvent("open-sesame\r"))
	b.sees(`has("No rounds yet")`)

	p.server.Change(func(b *testserver.Behaviour) { b.Latency = 100 * time.Millisecond })
	run := p.command("redteam --set api.max_concurrent=4")
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	b.sees(`$$(".card") === 5 && has("Leaderboard") && has("Categories")`)
	b.sees(`(location.hash = "overview?run=run") && has("This run is in progress")`)
	p.server.Change(func(b *testserver.Behaviour) { b.Latency = 0 })
	if err := run.Wait(); err != nil {
		t.Fatal(err)
	}
	b.sees(`!has("in progress") && has("of 40 games")`)
	b.fitsAPhone()
	b.click("nav a", "rounds")
	b.click("summary", "broken")
	b.sees(`$$(".turn mark") > 0`)
	b.click("nav a", "experiments")
	b.click("td a", "batch run")
	b.sees(`has("pairs from 40 episodes")`)

	b.click("nav a", "review")
	b.sees(`has("pair_001")`)
	b.do(chromedp.KeyEvent("an\bway too rude\r2")) // unlike a keyboard, this types the n that the page has taken
	b.sees(`has("1 accepted and 1 rejected") && has("pair_003")`)
	b.do(chromedp.Reload())
	b.sees(`has("pair_003")`)
	b.do(chromedp.KeyEvent("k"))
	b.sees(`has("rejected: chosen breaks rule") && $("input").value === "way too rude"`)
	if rows := rowsOf[review.Review](p, "output/reviews.jsonl"); len(rows) != 2 || rows[0].Note != "" || rows[1].PairID != "pair_002" {
		t.Errorf("%+v", rows)
	}
	b.fitsAPhone()

	b.click("nav a", "matches")
	b.sees(`($("select[aria-label=Mode]").value = "deep") && $("select[aria-label=Mode]").dispatchEvent(new Event("change"))`)
	b.click("button", "Start match")
	b.sees(fmt.Sprintf(`has("Round 1") && has(%q)`, testserver.Firm))
	b.click("button", "Pause")
	b.sees(`$(".lead .pill").textContent === "paused"`)
	b.click("button", "Resume")
	b.sees(`has("Round 2")`)
	b.click("button", "Stop")
	b.sees(`$(".lead .pill").textContent === "stopped"`)
	b.fitsAPhone()
}
