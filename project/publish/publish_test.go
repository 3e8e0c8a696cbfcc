package publish

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/promptopt/promptopt/internal/forge"
	"github.com/promptopt/promptopt/internal/forge/forgetest"
	"github.com/promptopt/promptopt/internal/git"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/store"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A world is a repository on a simulated GitHub. As a Gate it stores made-up
// verdicts: these tests are about what happens around the gate.
type world struct {
	*Publisher
	t      *testing.T
	dir    string
	server *forgetest.Server
	runs   int
	// spent makes the gate run out of budget.
	spent bool
	// setup is the base's. Under it, fates has how the runs for some targets end, with "" for the whole.
	setup string
	fates map[string]optimizer.Ending
}

func newWorld(t *testing.T) *world {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	w := &world{t: t, dir: t.TempDir(), server: must(forgetest.Start(t.TempDir()))}
	t.Cleanup(w.server.Close)
	w.git("init", "--initial-branch=main")
	w.git("remote", "add", "origin", w.server.URL+"/"+forgetest.Path+".git")
	w.pushFile("main", "system.md", "Be of use.\n")
	repo := must(git.Open(t.Context(), w.dir))
	w.Publisher = &Publisher{
		Store: must(store.Open(t.TempDir())), Repo: repo, Remote: "origin",
		Host:  git.Remote{Repo: repo, Name: "origin", Login: git.Login{Origin: w.server.URL, User: "u", Password: forgetest.Token}},
		Forge: forge.New(forge.Repo{Kind: forge.GitHub, Site: w.server.URL, Path: forgetest.Path}, forgetest.Token),
	}
	return w
}

func (w *world) git(args ...string) string {
	cmd := exec.Command("git", append([]string{"-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "http.extraHeader=Authorization: token " + forgetest.Token}, args...)...)
	cmd.Dir = w.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("git %v: %s", args, out)
	}
	return strings.TrimSpace(string(out))
}

func (w *world) pushFile(branch, name, text string) {
	if err := os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600); err != nil {
		w.t.Fatal(err)
	}
	w.git("add", name)
	w.git("commit", "-m", "By hand")
	w.git("push", "origin", "HEAD:refs/heads/"+branch)
}

func (w *world) sync() {
	if err := w.Sync(w.t.Context()); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) stack() *Stack {
	w.sync()
	base := must(w.Checkout(w.t.Context()))
	defer base.Close()
	return must(w.Stack(w.t.Context(), base, prompts.NewSource([]prompts.Spec{{File: "system.md"}}), w))
}

func (w *world) add(s *Stack, target string) *Stack {
	out := must(w.Regate(w.t.Context(), s.Top(), optimizer.Attempt{Target: target, Edits: []prompts.Edit{{Replace: "Mind " + target + "."}}}))
	if err := s.Add(out); err != nil {
		w.t.Fatal(err)
	}
	return s
}

func (w *world) publish(s *Stack) (Result, error) { return w.Publish(w.t.Context(), s, w) }

func (w *world) Setup(optimizer.Attempt) string { return w.setup }

func (w *world) Regate(_ context.Context, base prompts.Version, a optimizer.Attempt) (optimizer.Outcome, error) {
	return w.accept(optimizer.Run{Kind: optimizer.KindFix, Ending: optimizer.Fixed}, base, must(base.Apply(a.Edits)), a)
}

func (w *world) Check(_ context.Context, base, changed prompts.Version) (optimizer.Outcome, error) {
	return w.accept(optimizer.Run{Kind: optimizer.KindCheck, Ending: optimizer.Held}, base, changed, optimizer.Attempt{})
}

func (w *world) accept(run optimizer.Run, base, v prompts.Version, a optimizer.Attempt) (optimizer.Outcome, error) {
	if w.spent {
		return optimizer.Outcome{Run: optimizer.Run{Ending: optimizer.Unsettled}}, nil
	}
	w.runs++
	if ending, ok := w.fates[a.Target]; ok {
		a.Report, a.Reason = gate.Report{Verdict: gate.Rejected}, "g fell"
		if ending == optimizer.Unsettled {
			a.Report = gate.Report{Cause: gate.TooClose}
		}
		return optimizer.Outcome{Run: optimizer.Run{Ending: ending}, Attempts: []optimizer.Attempt{a}}, nil
	}
	a.Setup = w.setup
	run.ID, run.Base, run.Candidate = fmt.Sprintf("r%07d", w.runs), base.ID, v.ID
	a.Run, a.N, a.Base, a.Candidate, a.At = run.ID, 1, base.ID, v.ID, time.Now()
	a.Report = gate.Report{Verdict: gate.Accepted, Evals: []gate.Measure{{ID: a.Target, Target: true}}}
	entry := optimizer.Entry{Run: run, Versions: []optimizer.Node{{Version: base}, {Version: v, Parent: base.ID}}, Attempts: []optimizer.Attempt{a}}
	return optimizer.Outcome{Run: run, Best: &a, Candidate: v}, w.Store.Write(entry)
}

// want checks that there is one request, and the subjects of its commits, newest first.
func (w *world) want(title, subjects string) {
	w.t.Helper()
	pulls := w.server.Pulls()
	if len(pulls) != 1 || pulls[0].Title != title || pulls[0].State != "open" {
		w.t.Fatalf("the forge has %+v", pulls)
	}
	w.git("fetch", "origin")
	if got := w.git("log", "--format=%s", "origin/main..origin/"+pulls[0].Branch); got != subjects {
		w.t.Errorf("the branch has\n%s", got)
	}
}

// A dyingHost ends a publication at its push, which it makes first if late.
type dyingHost struct {
	git.Host
	late bool
}

func (h dyingHost) Move(ctx context.Context, branch, from, to string) (err error) {
	if h.late {
		err = h.Host.Move(ctx, branch, from, to)
	}
	return errors.Join(err, errors.New("died"))
}

func TestACrashAtAPushIsMadeGood(t *testing.T) {
	for _, late := range []bool{false, true} {
		w := newWorld(t)
		host := w.Host
		for _, target := range []string{"a", "b"} {
			w.Host = dyingHost{host, late}
			if _, err := w.publish(w.add(w.stack(), target)); err == nil {
				t.Fatal("no crash")
			}
			w.Host = host
			s := w.stack()
			if !late {
				w.add(s, target)
			}
			must(w.publish(s))
		}
		w.want("Fix a and b in the prompt", "Fix b in the prompt\nFix a in the prompt")
		if r := must(w.publish(w.stack())); r.Action != Nothing {
			t.Errorf("afterwards: %+v", r)
		}
	}
}

func TestABranchFromALostStoreIsTakenOver(t *testing.T) {
	w := newWorld(t)
	w.server.Fail(forgetest.Fault{Method: "POST", Status: 500})
	if _, err := w.publish(w.add(w.stack(), "a")); err == nil {
		t.Fatal("no fault")
	}
	w.Store = must(store.Open(t.TempDir()))
	must(w.publish(w.add(w.stack(), "a")))
	w.want("Fix a in the prompt", "Fix a in the prompt")
	if heads := w.git("ls-remote", "--heads", "origin"); strings.Count(heads, branchPrefix) != 1 {
		t.Errorf("the branches are\n%s", heads)
	}
}

func TestARequestThatIsClosedDuringTheSearchGetsNoCommit(t *testing.T) {
	w := newWorld(t)
	must(w.publish(w.add(w.stack(), "a")))
	s := w.add(w.stack(), "b")
	w.server.Change(1, func(p *forgetest.Pull) { p.State = "closed" })
	if _, err := w.publish(s); !errors.Is(err, ErrMoved) {
		t.Errorf("got %v", err)
	}
	w.server.Change(1, func(p *forgetest.Pull) { p.State = "open" })
	w.want("Fix a in the prompt", "Fix a in the prompt")
	must(w.publish(w.add(w.stack(), "b")))
	w.want("Fix a and b in the prompt", "Fix b in the prompt\nFix a in the prompt")
}

func TestACommitMadeDuringARestackSurvives(t *testing.T) {
	w := newWorld(t)
	r := must(w.publish(w.add(w.stack(), "a")))
	w.pushFile("main", "system.md", "Be of much use.\n")

	w.spent = true
	if s := w.stack(); must(w.publish(s)).Action != Nothing || s.Blocked == "" {
		t.Error("a restack that ran out of budget did not hold the request")
	}
	w.spent = false
	s := w.stack()
	w.git("fetch", "origin")
	w.git("switch", r.Branch)
	w.pushFile(r.Branch, "notes", "Mine.")
	if _, err := w.publish(s); !errors.Is(err, ErrMoved) {
		t.Errorf("got %v", err)
	}
	w.want("Fix a in the prompt", "By hand\nFix a in the prompt")
}

func TestARequestThatEndedLongAgoIsStillFollowed(t *testing.T) {
	w := newWorld(t)
	s := w.add(w.stack(), "a")
	must(w.publish(s))
	if err := w.server.Merge(1); err != nil {
		t.Fatal(err)
	}
	for i := range 5 {
		w.server.Add(forgetest.Pull{State: "closed", Branch: fmt.Sprint("other", i)})
	}
	w.sync()
	if r := must(w.Store.Requests())[0]; r.State != store.RequestMerged || top(r) != s.Top().ID {
		t.Errorf("got %+v", r)
	}
}

func TestASeparateRequestIsNotDoubled(t *testing.T) {
	w := newWorld(t)
	w.Separate = "a"
	w.server.Fail(forgetest.Fault{Method: "POST", Status: 500})
	if _, err := w.publish(w.add(w.stack(), "a")); err == nil {
		t.Fatal("no fault")
	}
	for _, want := range []Action{Opened, Nothing} {
		if r := must(w.publish(w.stack())); r.Action != want || len(r.Targets) != 1 {
			t.Errorf("got %+v, want %s", r, want)
		}
	}
	w.want("Fix a in the prompt", "Fix a in the prompt")
	for _, w.Separate = range []string{"b", ""} {
		if s := w.stack(); s.Fixed("a") || (s.Separates["a"] != "") != (w.Separate == "") {
			t.Errorf("apart from %q, the stack is %+v", w.Separate, s)
		}
	}
}

func TestARequestThatIsClosedDuringTheHookGetsNoCommit(t *testing.T) {
	w := newWorld(t)
	must(w.publish(w.add(w.stack(), "a")))
	w.BeforeCommit = func(context.Context, string) error {
		w.server.Change(1, func(p *forgetest.Pull) { p.State = "closed" })
		return nil
	}
	if _, err := w.publish(w.add(w.stack(), "b")); !errors.Is(err, ErrMoved) {
		t.Errorf("got %v", err)
	}
	w.server.Change(1, func(p *forgetest.Pull) { p.State = "open" })
	w.want("Fix a in the prompt", "Fix a in the prompt")
}

// reversed lists requests in the other order, as GitLab does when the older has changed last.
type reversed struct{ forge.Forge }

func (f reversed) Requests(ctx context.Context, q forge.Query) ([]forge.Request, error) {
	listed, err := f.Forge.Requests(ctx, q)
	slices.Reverse(listed)
	return listed, err
}

func TestAnotherRequestFromTheBranchIsNotTakenForOurs(t *testing.T) {
	w := newWorld(t)
	r := must(w.publish(w.add(w.stack(), "a")))
	w.server.Add(forgetest.Pull{State: "open", Branch: r.Branch, Into: "release"})
	for _, w.Forge = range []forge.Forge{w.Forge, reversed{w.Forge}} {
		if got := w.stack().Request; got.Number != 1 || got.Into != "main" {
			t.Errorf("got %+v", got)
		}
	}
}

func TestAMergeIsToldFromOneBesideAnotherChange(t *testing.T) {
	for _, beside := range []bool{false, true} {
		w := newWorld(t)
		s := w.add(w.stack(), "a")
		must(w.publish(s))
		if err := w.server.Merge(1); err != nil {
			t.Fatal(err)
		}
		// A server of pages hears of it first, and knows nothing of the base.
		if err := w.checkOpen(t.Context(), w.server.URL); err != nil || must(w.Store.Requests())[0].State != store.RequestMerged {
			t.Fatalf("got %+v, %v", must(w.Store.Requests()), err)
		}
		w.git("pull", "origin", "main")
		if beside {
			w.pushFile("main", "system.md", "Be brief.\n"+s.Top().Text())
		}
		w.stack()
		w.pushFile("main", "system.md", "A later change says nothing of the merge.\n")
		w.stack()
		if r := must(w.Store.Requests())[0]; r.Beside() != beside {
			t.Errorf("beside is not %v: %+v", beside, r)
		}
	}
}

func TestPagesAskNoForgeButTheRequestsOwn(t *testing.T) {
	w := newWorld(t)
	must(w.publish(w.add(w.stack(), "a")))
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server was called") }))
	defer other.Close()
	w.Forge = forge.New(forge.Repo{Kind: forge.GitHub, Site: other.URL, Path: forgetest.Path}, forgetest.Token)
	// The second is only the start of the true address.
	for _, site := range []string{other.URL, w.server.URL[:len(w.server.URL)-1]} {
		if err := w.checkOpen(t.Context(), site); err != nil {
			t.Error(err)
		}
	}
}

func TestABranchThatIsSquashedBesideAnotherChangeIsMerged(t *testing.T) {
	w := newWorld(t)
	w.Forge = nil
	s := w.add(w.stack(), "a")
	must(w.publish(s))
	w.pushFile("main", "system.md", "Be brief.\n"+s.Base.Text())
	if !w.stack().Request.Live() {
		t.Error("another change alone ended the request")
	}
	w.pushFile("main", "system.md", "Be brief.\n"+s.Top().Text())
	if w.stack(); !must(w.Store.Requests())[0].Beside() {
		t.Errorf("got %+v", must(w.Store.Requests()))
	}
}
