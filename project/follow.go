package project

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/review/web"
	"github.com/promptopt/promptopt/suite/judge"
	"github.com/promptopt/promptopt/suite/native"
)

const (
	// settling is how long a changed prompt must lie still. An editor may empty a
	// file before it fills it, and `apply` stores its change after writing it.
	settling = 100 * time.Millisecond
	// forgeInterval is how often the forge is asked about open requests.
	forgeInterval = time.Minute
)

// A Subject says whose prompt and evals a server's pages give the states of.
type Subject int

const (
	// WorkTree is the user's files.
	WorkTree Subject = iota
	// BaseBranch is what nights run, which a work tree that nobody pulls falls behind.
	BaseBranch
)

// Follow returns pages that keep up with the project's files and, until ctx
// ends, with its open requests. It runs none of a team's code, and while no file
// changes, a page costs it only a look at each file's size and time.
func (p *Project) Follow(ctx context.Context, subject Subject) http.Handler {
	// The forge stays that of this config: a branch that is checked out later is not sent the token.
	if publisher, at, err := p.publisher(ctx); err == nil {
		// Nor is an address that only the config gives, since this may be such a branch
		// already. Nights send the token there in any case.
		var site string
		if subject == WorkTree && p.Config.PR.URL != "" && at.Origin == "" {
			site = at.Site
		}
		publisher.Store = p.Store
		go publisher.Watch(ctx, forgeInterval, site)
	}
	f := &follower{subject: subject, project: p, had: map[string]bool{}}
	f.current(ctx)
	return web.Handler(func() web.Project { return f.current(ctx) })
}

// A follower holds the last state of a project's files that could be read.
type follower struct {
	subject Subject

	mu      sync.Mutex
	project *Project
	// The stamps are of the files as they were last read, and the errors are from then.
	configStamp, promptStamp, evalsStamp string
	configErr, promptErr, evalsErr       error
	// evals are the ids of the work tree's, but for holdouts, which `run` leaves out.
	evals []string
	// lacks picks the evals that are not in the work tree, and had holds those that ever were.
	lacks func(review.Standing) bool
	had   map[string]bool
	// fingerprints are those of the work tree's evals.
	fingerprints map[string]string
	// version is the prompt in the work tree, and edited when that was last seen to change.
	version string
	edited  time.Time
	// night is the last that ended, for the subject BaseBranch.
	night       lastNight
	nightsStamp string
}

func (f *follower) current(ctx context.Context) web.Project {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.readConfig()
	f.readPrompt()
	f.readEvals(ctx)
	pages := f.project.Pages()
	if pages.Evals, pages.Removed = f.evals, f.lacks; f.subject == BaseBranch {
		f.turnToBase(&pages)
	} else {
		pages.Fingerprints = f.fingerprints
	}
	for _, err := range []error{f.configErr, f.promptErr, f.evalsErr} {
		if err != nil {
			pages.Unreadable = append(pages.Unreadable, f.project.Redactor().String(err.Error()))
		}
	}
	return pages
}

// changed replaces a stamp, and reports whether the new one differs.
func changed(last *string, now string) bool {
	was := *last
	*last = now
	return was != now
}

// stamp differs once one of some files is written, made or removed.
func stamp(dir string, names []string) string {
	var b strings.Builder
	for _, name := range names {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		b.WriteString(name)
		if info, err := os.Stat(name); err == nil {
			fmt.Fprintln(&b, "", info.Size(), info.ModTime().UnixNano(), info.Mode())
		}
	}
	return b.String()
}

func (f *follower) readConfig() {
	p := f.project
	if !changed(&f.configStamp, stamp("", []string{p.Config.Path})) {
		return
	}
	var cfg *configs.Config
	if cfg, f.configErr = configs.Load(p.Config.Path, p.options.Flags); f.configErr == nil {
		f.reopen(cfg)
		// The same files may now be read in another way.
		if f.evalsStamp = ""; f.promptStamp != "" {
			f.promptStamp = "under another config"
		}
	}
}

// reopen keeps nothing of earlier readings, which would pile up in a server that runs for months.
func (f *follower) reopen(cfg *configs.Config) {
	o := Options{Dir: cfg.Dir, Flags: f.project.options.Flags}
	f.project = &Project{newFolder(&shared{options: o, judges: map[string]*judge.Vetting{}}, cfg, ""), f.project.Store}
}

// readPrompt makes a hand edit join the lineage.
func (f *follower) readPrompt() {
	p := f.project
	look := func() bool { return changed(&f.promptStamp, stamp(p.Config.Dir, p.source.Files())) }
	first := f.promptStamp == ""
	if !look() {
		return
	}
	for tries := 0; !first; tries++ {
		if time.Sleep(settling); !look() {
			break
		}
		if tries == 10 {
			f.promptStamp = "unsettled"
			return
		}
	}
	var v prompts.Version
	if v, f.promptErr = p.prompt(); f.promptErr != nil {
		return
	}
	if p.Store.Observe(v, time.Now()) != nil {
		f.promptStamp = "not stored" // the page tells what is wrong with the store
	}
	if changed(&f.version, v.ID) && !first {
		f.edited = time.Now()
	}
}

// readEvals knows a team's own suites as the last command listed them.
func (f *follower) readEvals(ctx context.Context) {
	c := f.project.Config
	evalFiles, toolFiles := native.Files(c.Dir, c.Evals, c.Agent.Tools)
	listings, _ := os.ReadDir(filepath.Join(c.Dir, StateDir))
	names := slices.Concat(evalFiles, toolFiles, f.project.source.Files())
	for _, e := range listings {
		if strings.HasPrefix(e.Name(), "listing-") {
			names = append(names, filepath.Join(StateDir, e.Name()))
		}
	}
	if !changed(&f.evalsStamp, stamp(c.Dir, names)) {
		return
	}
	f.reopen(c)
	p := f.project
	defer p.closeCopies()
	evals, err := p.KnownEvals(ctx)
	if f.evalsErr = nil; err != nil {
		// A suite that no command has listed yet is no mistake of the user's.
		f.evalsErr = p.loadNative(ctx, &evalSet{})
		return
	}
	// Pages that are being served still read the old list and map.
	f.evals, f.lacks, f.had = nil, lacking(evals), maps.Clone(f.had)
	f.fingerprints = fingerprintsOf(evals)
	for _, e := range evals {
		if f.had[e.ID] = true; e.HoldoutOf == "" {
			f.evals = append(f.evals, e.ID)
		}
	}
}
