package pullrequest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/internal/git"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/store"
)

// A Gate runs trials on the base branch's evals.
type Gate interface {
	// Setup is the Optimizer.Setup that Regate would give an earlier attempt.
	Setup(earlier optimizer.Attempt) string
	// Regate is Optimizer.Regate, for the earlier attempt's target. An
	// error of bad input means that the edit or its target no longer fits.
	Regate(ctx context.Context, base prompts.Version, earlier optimizer.Attempt) (optimizer.Outcome, error)
	// Check is Optimizer.Check, with the same evals on both sides.
	Check(ctx context.Context, base, changed prompts.Version) (optimizer.Outcome, error)
}

// A Stack is the base branch's prompt, and the fixes on top of it.
type Stack struct {
	Base prompts.Version
	// Fixes were each accepted on top of the one before.
	Fixes []optimizer.Attempt
	// Request is the one that waits for a person. Its Branch is empty if none does.
	Request store.Request
	// Held, unless empty, is a sentence on why nothing can be added for now.
	Held string
	// Apart has, by eval, the address of another open request that fixes it.
	Apart map[string]string

	store  *store.Store
	source *prompts.Source
	// versions has the candidate of each fix.
	versions []prompts.Version
	// stale are the request's fixes, while they are still evidence about another prompt or setup.
	stale []optimizer.Attempt
	// outdated reports that the request had such fixes, and regated that their evidence is to be replaced.
	outdated, regated bool
	// pinned reports a reviewer's commits on the branch, which is then never rebuilt.
	pinned bool
	// conditions names all that gating again depends on. settled reports that the
	// stack is Held by an answer which more trials under them would not change.
	conditions string
	settled    bool
	notes      []string
}

// Stack returns what waits on top of the prompt that source reads in a checkout
// of the base. Each request whose evidence is about another prompt or setup is
// made to say so at once, as gating it again may take hours or never end.
func (p *Publisher) Stack(ctx context.Context, base *git.Checkout, source *prompts.Source, g Gate) (*Stack, error) {
	v, err := read(base, source)
	if err != nil {
		return nil, err
	}
	release, err := p.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	s := &Stack{Base: v, store: p.Store, source: source}
	if s.Apart, err = p.apart(); err != nil {
		return nil, err
	}
	if err := p.warnOthers(ctx, base, v, g); err != nil {
		return nil, err
	}
	r, err := p.waiting()
	switch {
	case err != nil || r.Branch == "":
		return s, err
	case r.Foreign:
		s.Request, s.Held = r, fmt.Sprintf("The pull request %s is open for this prompt, and was published from another store.", r.URL)
		return s, nil
	}
	tip, err := p.Host.Tip(ctx, r.Branch)
	if err != nil {
		return nil, err
	}
	if r.Intent != nil && p.Repo.Contains(ctx, cmp.Or(tip, base.Head), r.Intent.Commit) {
		r.Push, r.Intent = *r.Intent, nil
	}
	if err := p.settle(&r, p.fate(ctx, r, tip, base.Head, v)); err != nil || !r.Live() {
		return s, err
	}
	s.Request, s.pinned = r, !slices.Contains(r.Own, tip)
	if err := s.load(g); err != nil {
		return nil, err
	}
	if s.Held, err = p.obstacle(ctx, s, tip); err != nil || !s.outdated {
		return s, err
	}
	if s.Held == "" && r.Settled == s.conditions {
		s.Held, s.settled = r.Warning, true
	}
	return s, p.warnOf(ctx, s)
}

// waiting returns the request that fixes are stacked on, or else the zero one.
// One that a forge has comes before a mere branch.
func (p *Publisher) waiting() (store.Request, error) {
	all, err := p.Store.Requests()
	var found store.Request
	for _, r := range all {
		if r.Live() && r.Into == p.Into && r.Separate == p.Separate && (found.Branch == "" || found.Number == 0 && r.Number != 0) {
			found = r
		}
	}
	return found, err
}

// apart returns, by eval, the other open requests that were made for one fix alone.
func (p *Publisher) apart() (map[string]string, error) {
	all, err := p.Store.Requests()
	urls := map[string]string{}
	for _, r := range all {
		if r.Separate != "" && p.Separate == "" && r.State == store.RequestOpen && r.Into == p.Into {
			urls[r.Separate] = r.URL
		}
	}
	return urls, err
}

// fate tells from git what became of a branch that no forge speaks for.
func (p *Publisher) fate(ctx context.Context, r store.Request, tip, baseCommit string, base prompts.Version) store.RequestState {
	switch {
	case r.Number != 0 && p.Forge != nil:
		return r.State
	case len(r.Fixes) == 0:
		return store.RequestWithdrawn
	case base.ID == top(r) || p.Repo.Contains(ctx, baseCommit, r.Commit):
		return store.RequestMerged
	case tip != "":
		return r.State
	case p.Forge == nil && base.ID == r.Fixes[0].Base:
		return store.RequestClosed
	}
	return store.RequestWithdrawn
}

// obstacle says why the branch must be left as it is, if it must.
func (p *Publisher) obstacle(ctx context.Context, s *Stack, tip string) (string, error) {
	r := s.Request
	switch {
	case tip == "":
		return fmt.Sprintf("The branch of %s has been deleted.", name(r)), nil
	case slices.Contains(r.Own, tip):
		return "", nil
	case s.moved():
		return fmt.Sprintf("The prompt has changed on %s, but %s has a reviewer's commits, so it is not rebuilt.", r.Into, name(r)), nil
	}
	if id, err := p.promptAt(ctx, tip, s.source); err != nil || id == top(r) {
		return "", err
	}
	return fmt.Sprintf("A reviewer has changed the prompt in %s, so it is left as it is.", name(r)), nil
}

func name(r store.Request) string { return cmp.Or(r.URL, r.Branch) }

// load reads the attempts behind the request's fixes.
func (s *Stack) load(g Gate) error {
	attempts, err := attemptsOf(s.store, s.Request)
	if err != nil {
		return err
	}
	n := standing(attempts, s.Base, g)
	for _, a := range attempts[:n] {
		if err := s.push(a); err != nil {
			return err
		}
	}
	s.stale, s.outdated = attempts[n:], n < len(attempts)
	s.conditions = fmt.Sprint(s.Base.ID, " ", g.Setup(optimizer.Attempt{}), " ", s.pinned)
	return nil
}

func attemptsOf(s *store.Store, r store.Request) (found []optimizer.Attempt, err error) {
	for _, f := range r.Fixes {
		attempts, err := s.Attempts(f.Run)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(attempts, func(a optimizer.Attempt) bool { return a.N == f.N })
		if i < 0 {
			return nil, fmt.Errorf("attempt %d of run %s is %w", f.N, f.Run, store.ErrNotFound)
		}
		found = append(found, attempts[i])
	}
	return found, nil
}

// standing counts the first of a request's fixes that are evidence about the base as it is.
func standing(fixes []optimizer.Attempt, base prompts.Version, g Gate) int {
	for i, a := range fixes {
		if fixes[0].Base != base.ID || a.Setup != g.Setup(a) {
			return i
		}
	}
	return len(fixes)
}

// moved reports that the base's prompt is not the one that the request's commits edit.
func (s *Stack) moved() bool {
	return len(s.Request.Fixes) > 0 && s.Request.Fixes[0].Base != s.Base.ID
}

func (s *Stack) push(a optimizer.Attempt) error {
	v, err := s.store.Version(a.Candidate)
	if err == nil {
		s.Fixes, s.versions = append(s.Fixes, a), append(s.versions, v.Version)
	}
	return err
}

// Top is the version that the next fix starts from.
func (s *Stack) Top() prompts.Version {
	if len(s.versions) == 0 {
		return s.Base
	}
	return s.versions[len(s.versions)-1]
}

// Fixed reports that one of the stack's fixes is for an eval.
func (s *Stack) Fixed(target string) bool {
	return slices.ContainsFunc(s.Fixes, func(a optimizer.Attempt) bool { return a.Target == target })
}

// Stale reports that Restack has work to do.
func (s *Stack) Stale() bool { return len(s.stale) > 0 }

// Journal is the one for runs on Top, which must not become the lineage's head.
func (s *Stack) Journal() optimizer.Journal { return journal{s.store, s.Base.ID} }

type journal struct {
	*store.Store
	base string
}

// Write gives each version above the base a parent, as a candidate has. The
// store knows them already, and keeps their true one.
func (j journal) Write(e optimizer.Entry) error {
	e.Versions = slices.Clone(e.Versions)
	for i, n := range e.Versions {
		if n.ID != j.base {
			e.Versions[i].Parent = cmp.Or(n.Parent, j.base)
		}
	}
	return j.Store.Write(e)
}

// Change says what makes the stack Stale.
func (s *Stack) Change() string {
	if s.moved() {
		return "The prompt has changed on " + s.Request.Into
	}
	return "The evals, model, tools, code or gate settings have changed on " + s.Request.Into
}

// Restack gates the request's fixes again if they are Stale, and drops those
// that fail. The stack is Held if there is no answer, or if dropping a fix would
// take a reviewer's commits with it.
func (s *Stack) Restack(ctx context.Context, g Gate) error {
	for s.Held == "" && s.Stale() {
		a := s.stale[0]
		out, err := g.Regate(ctx, s.Top(), a)
		switch {
		case badinput.Is(err):
			s.drop(a, err.Error())
		case err != nil:
			return err
		case out.Run.Ending == optimizer.Fixed:
			if err := s.push(*out.Best); err != nil {
				return err
			}
		case out.Run.Ending == optimizer.AlreadyGreen:
			s.drop(a, "it is green without it now")
		case cutShort(out):
			s.holdUnfinished()
		case out.Run.Ending == optimizer.Unsettled && !s.moved():
			s.holdSettled("the fix of %s is now %s, so its evidence is out of date. Close it to make room for other fixes", a.Target, verdict(out))
		default:
			s.drop(a, "it is now "+verdict(out))
		}
		s.stale, s.regated = s.stale[1:], true
	}
	return nil
}

func (s *Stack) drop(fix optimizer.Attempt, why string) {
	if s.pinned {
		s.holdSettled("the fix of %s no longer stands: %s. A reviewer's commits keep the branch from being rebuilt", fix.Target, why)
		return
	}
	s.note("The fix of %s was dropped: %s.", fix.Target, why)
}

func (s *Stack) holdSettled(format string, args ...any) {
	s.Held, s.settled = fmt.Sprintf("%s, and in %s %s.", s.Change(), name(s.Request), fmt.Sprintf(format, args...)), true
}

func (s *Stack) holdUnfinished() {
	s.Held = fmt.Sprintf("%s, and the evidence in %s is out of date: the budget ended, or trials met errors, before its fixes were gated again.", s.Change(), name(s.Request))
}

// cutShort reports a run that would go on if it were started again.
func cutShort(out optimizer.Outcome) bool {
	if out.Run.Ending != optimizer.Unsettled && out.Run.Ending != optimizer.Stopped {
		return false
	}
	return len(out.Attempts) == 0 || slices.Contains([]gate.Cause{gate.Unfinished, gate.Outage, gate.Errors}, out.Attempts[len(out.Attempts)-1].Report.Cause)
}

func verdict(out optimizer.Outcome) string {
	if len(out.Attempts) == 0 {
		return gate.Undecided.String()
	}
	a := out.Attempts[len(out.Attempts)-1]
	return fmt.Sprintf("%s (%s)", a.Report.Verdict, a.Reason)
}

func (s *Stack) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

// Add stacks the proposal of a run that ended Fixed on Top. It leaves out one
// whose whole has been rejected, as all that was built on it would go with it.
func (s *Stack) Add(out optimizer.Outcome) error {
	switch a := out.Best; {
	case s.Held != "":
		return errors.New(s.Held)
	case s.Stale():
		return errors.New("the stack's fixes must be gated again before another is added")
	case a == nil || a.Report.Verdict != gate.Accepted || a.Base != s.Top().ID:
		return errors.New("only a fix that was accepted on the top of the stack can be added to it")
	}
	if err := Allows(s.store, s.Top(), out.Best.Edits); err != nil {
		return err
	}
	whole, err := s.rejected(*out.Best)
	switch {
	case err != nil:
		return err
	case len(whole.Attempts) > 0:
		s.leaveOut(*out.Best, whole)
		return nil
	}
	return s.push(*out.Best)
}

// published reports that the branch has just these fixes already.
func (s *Stack) published() bool { return !s.regated && len(s.Fixes) == len(s.Request.Fixes) }

// rebuilt reports that the branch's commits are to be replaced.
func (s *Stack) rebuilt() bool { return s.regated && !s.pinned }

// vouch gates several fixes together against the base, and returns the run that
// did. While the whole does not hold, it drops the newest fix.
func (s *Stack) vouch(ctx context.Context, g Gate) (run string, err error) {
	for len(s.Fixes) > 1 && !s.published() && s.Held == "" {
		last := len(s.Fixes) - 1
		out, err := s.rejected(s.Fixes[last])
		if err == nil && len(out.Attempts) == 0 {
			out, err = g.Check(ctx, s.Base, s.Top())
		}
		switch {
		case err != nil:
			return "", err
		case out.Run.Ending == optimizer.Held:
			return out.Run.ID, nil
		case s.regated && cutShort(out):
			s.holdUnfinished()
		case s.pinned && last < len(s.Request.Fixes):
			s.drop(s.Fixes[last], "with it, the whole is "+verdict(out))
		default:
			s.leaveOut(s.Fixes[last], out)
			s.Fixes, s.versions = s.Fixes[:last], s.versions[:last]
		}
	}
	return "", nil
}

func (s *Stack) leaveOut(fix optimizer.Attempt, whole optimizer.Outcome) {
	s.note("The fix of %s was left out: with it, the whole is %s against the base.", fix.Target, verdict(whole))
}

// rejected returns the check that has rejected a fix's version against the base
// since the fix was accepted. Without one, the outcome has no attempt.
func (s *Stack) rejected(fix optimizer.Attempt) (optimizer.Outcome, error) {
	tried, err := s.store.Tried(fix.Candidate)
	for _, a := range tried {
		if a.Target == "" && a.Base == s.Base.ID && a.Report.Verdict == gate.Rejected && a.At.After(fix.At) {
			return optimizer.Outcome{Run: optimizer.Run{Ending: optimizer.Regressed}, Attempts: []optimizer.Attempt{a}}, err
		}
	}
	return optimizer.Outcome{}, err
}
