//go:build integration

package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/store"
)

// A browser is one tab of headless Chromium.
type browser struct {
	*testing.T
	ctx context.Context
}

func startBrowser(t *testing.T) context.Context {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("these tests drive Chromium, which .ci/run installs: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1200, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	return ctx
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

// follow takes steps that lead to another page.
func (b browser) follow(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if response, err := chromedp.RunResponse(b.ctx, steps...); err != nil || response.Status != http.StatusOK {
		b.Fatalf("%+v, %v", response, err)
	}
}

func click(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

// await waits for a JavaScript expression to be true.
func (b browser) await(expression string) {
	b.Helper()
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		ok, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		if ok {
			return
		}
		if err != nil || time.Now().After(deadline) {
			text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("location.href + document.body.innerText"))
			b.Fatalf("%s is not true (%v) of %s", expression, err, text)
		}
	}
}

func (b browser) reads(selector, text string) {
	b.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q)?.textContent.includes(%s)", selector, strconv.QuoteToASCII(text)))
}

func TestInABrowser(t *testing.T) {
	ctx := startBrowser(t)
	for name, test := range map[string]func(browser){
		"from the suite to a transcript by keyboard": fromTheSuiteToATranscript,
		"through a proposal":                         throughAProposal,
		"markup stays text and fits a phone":         markupStaysText,
		"a run updates live":                         aRunUpdatesLive,
		"selected text pauses a page, with a sign":   selectedTextPausesWithASign,
		"a long branch name fits a phone":            aLongBranchNameFitsAPhone,
	} {
		t.Run(name, func(t *testing.T) {
			// The tests share a tab and run in any order, so each starts at a desktop's size.
			b := browser{t, ctx}
			b.do(chromedp.EmulateViewport(1200, 900))
			test(b)
		})
	}
}

func fromTheSuiteToATranscript(b browser) {
	b.follow(chromedp.Navigate(serve(b.T, "", newStory(b, "").Handler())))
	b.do(chromedp.KeyEvent("/\bfirst")) // unlike a keyboard, chromedp types a key that the page has taken
	b.await(`document.querySelectorAll("tbody tr").length === 2`)
	b.do(click(".tabs .warn"))
	b.await(`document.querySelectorAll("tbody tr").length === 1 && location.search === "?q=first&state=flaky"`)
	b.do(chromedp.KeyEvent("j"))
	b.follow(chromedp.KeyEvent("\r"))
	b.reads("h1", "reads-first")
	b.await(`document.querySelectorAll(".chart .dot").length === 30 && document.querySelectorAll(".chart svg .prompt-mark").length === 2`)
	b.follow(click("#failures a"))
	b.reads(".transcript .user", "Fix the off-by-one")
	b.reads(".transcript .call .result", "ok  pager")
	b.reads(".transcript header + .reason", "expected a call to run_command")
}

func throughAProposal(b browser) {
	s := newStory(b, "")
	b.follow(chromedp.Navigate(serve(b.T, "", s.Handler())))
	b.follow(click(".notice"))
	b.await(`document.querySelector("#change mark").textContent === "Check code with make test."`)
	b.await(`document.querySelector("#request").href === "https://forge.example/pulls/7"`)
	b.await(`(() => {
		const [before, limit, after] = [".before", ".limit", ".after"].map((s) => document.querySelector("#plot tbody " + s).getBoundingClientRect());
		return before.right < limit.left && limit.right < after.left;
	})()`)
	b.await(`(() => {
		const [failing, passing] = [".bad", ".good"].map((s) => document.querySelector("#contrast .transcript" + s).getBoundingClientRect());
		return failing.top === passing.top && failing.right < passing.left;
	})()`)
	b.follow(click("#attempts a"))
	b.reads(".lead", "rejected: asks-first fell")
	b.follow(click(".crumbs a"))
	b.do(click(`[name=from][value="` + s.first.ID + `"]`))
	b.follow(click("button"))
	b.reads(".diff", "Name the file behind each claim.")
	b.reads(".diff", "Check code with make test.")
}

func markupStaysText(b browser) {
	s := newStory(b, markup)
	site, eval := serve(b.T, "", s.Handler()), "/eval?id="+url.QueryEscape(s.evals[0])
	report := func(run string) string {
		path := filepath.Join(b.TempDir(), "report.html")
		check(os.WriteFile(path, must(s.Report(run)), 0o600))
		return "file:///" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	}
	b.do(chromedp.EmulateViewport(360, 700))
	for address, holder := range map[string]string{
		site:                                  "tbody",
		site + eval:                           "h1",
		site + "/trials/" + s.fixRun + "-1":   ".call .result",
		site + "/versions/" + s.proposal.ID:   "#change .added",
		site + "/proposals":                   ".gist",
		site + "/lineage?all":                 ".gist",
		site + "/compare?to=" + s.proposal.ID: ".diff",
		site + "/prompt":                      ".diff",
		site + "/runs":                        "tbody",
		site + "/nights":                      "tbody",
		site + "/nights/32":                   "#evals",
		report(s.fixRun):                      "#contrast .said",
		report(s.suiteRun):                    ".folds .said",
	} {
		b.do(chromedp.Navigate(address))
		b.reads(holder, strings.TrimSuffix(markup, "\u202E"))
		b.await(`!document.querySelector("img, script:not([src])") && document.title.endsWith("promptopt")`)
		b.await(`getComputedStyle(document.body).margin === "0px" && document.documentElement.scrollWidth <= innerWidth`)
	}
}

func aRunUpdatesLive(b browser) {
	team := newTeam(b, "", "greets")
	r := team.start(optimizer.KindRun, "")
	b.follow(chromedp.Navigate(serve(b.T, "", team.Handler()) + "/runs/" + r.ID))
	b.reads("h1", "Still running")
	team.play(r, r.Base, team.evals, 3, 1)
	b.reads("tbody", "3/3")
	team.end(r, optimizer.Measured)
	b.reads("h1", "1 of 1 eval passed every trial")
	b.await(`!document.querySelector("[data-live]")`)
}

func selectedTextPausesWithASign(b browser) {
	team := newTeam(b, "", "greets")
	r := team.start(optimizer.KindRun, "")
	b.follow(chromedp.Navigate(serve(b.T, "", team.Handler()) + "/runs/" + r.ID))
	const sign = `document.querySelector("#paused").checkVisibility()`
	b.await("!" + sign)
	b.await(`(getSelection().selectAllChildren(document.querySelector("h1")), true)`)
	b.await(sign + ` && document.querySelector("#paused").getBoundingClientRect().bottom <= innerHeight`)
	team.play(r, r.Base, team.evals, 3, 1)
	team.end(r, optimizer.Measured)
	time.Sleep(1500 * time.Millisecond) // past an update
	b.await(sign + ` && getSelection().toString().includes("Still running")`)

	b.await(`(getSelection().removeAllRanges(), true)`)
	b.reads("h1", "1 of 1 eval passed every trial")
	b.await("!" + sign)

	// A page that has stopped updating has nothing to pause.
	b.await(`(getSelection().selectAllChildren(document.querySelector("h1")), true)`)
	b.await("!paused() && !" + sign)
}

func aLongBranchNameFitsAPhone(b browser) {
	s := newStory(b, "")
	branch := "promptopt/" + strings.Repeat("a_long_name_", 8)
	check(s.Store.PutRequest(store.Request{
		Branch: branch, State: store.RequestBranch, Created: s.now, Push: store.Push{Fixes: must(s.Store.Requests())[0].Fixes},
	}))
	night := review.NightReport{Started: s.now, Ending: review.Ended, Request: &review.NightRequest{Branch: branch, Summary: "Pushed the branch " + branch}}
	check(review.SaveNight(s.Store, &night))
	site := serve(b.T, "", s.Handler())
	b.do(chromedp.EmulateViewport(320, 700))
	for _, path := range []string{"/nights", fmt.Sprint("/nights/", night.N), "/runs/" + s.fixRun, "/versions/" + s.proposal.ID} {
		b.follow(chromedp.Navigate(site + path))
		b.reads(".actions .tag", branch)
		// A card hides what overflows it, so the page's width alone would not tell.
		b.await(`document.querySelector(".actions .tag").getBoundingClientRect().right <= innerWidth && document.documentElement.scrollWidth <= innerWidth`)
	}
}
