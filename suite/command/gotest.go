package command

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/scratch"
)

// goTest puts its flags last, where they override the user's, but before any -args.
func goTest(j *job) []string {
	flags := []string{"-json", "-count=1", "-failfast=false", "-shuffle=off", "-timeout=0", "-vet=off"}
	var patterns []string
	for _, t := range j.tests {
		patterns = append(patterns, "^"+strings.Join(quoted(t.Titles), "$/^")+"$")
	}
	if !j.listing() {
		flags = append(flags, "-run="+strings.Join(patterns, "|"))
	} else if !j.Subtests {
		flags = append(flags, "-list="+runFlag(j.Args))
	}
	args := j.Args
	if len(args) == 0 {
		args = []string{"./..."}
	}
	end := slices.Index(append(slices.Clone(args), "-args"), "-args")
	return slices.Concat(j.program("go", "test"), args[:end], flags, args[end:])
}

// runFlag returns the top level of the user's -run, which -list ignores.
func runFlag(args []string) string {
	pattern := "."
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, "-run="); ok {
			pattern = value
		} else if arg == "-run" && i+1 < len(args) {
			pattern = args[i+1]
		}
	}
	pattern, _, _ = strings.Cut(pattern, "/")
	return pattern
}

type goEvent struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

func readGoTest(j *job) (r report) {
	// tried holds the tests that have a subtest which was not skipped.
	printed, parents, tried := map[string]string{}, map[string]bool{}, map[string]bool{}
	runs := goRuns{counter{}, map[string][]string{}, map[string]int{}}
	eachLine(j.path(stdoutFile), func(g goEvent) {
		if name := strings.TrimSpace(g.Output); g.Test == "" && j.listing() && strings.HasPrefix(name, "Test") && token.IsIdentifier(name) {
			g.Test, g.Action = name, "list"
		}
		e := event{test: test{ID: g.Package + "." + g.Test, Titles: strings.Split(g.Test, "/"), Group: g.Package}}
		if runs.track(e.ID, g.Action) {
			delete(printed, e.ID)
		}
		for _, id := range runs.lineage(g) {
			if parents[id] = parents[id] || id != e.ID; g.Action == "output" && !framing(g.Output) && len(printed[id]) < 1<<20 {
				printed[id] += g.Output
			}
		}
		if g.Action == "pass" && parents[e.ID] && !tried[e.ID] {
			g.Action = "skip" // Go passes a test whose subtests were all skipped
		}
		for parent := path.Dir(g.Test); (g.Action == "pass" || g.Action == "fail") && parent != "." && parent != "/"; parent = path.Dir(parent) {
			tried[g.Package+"."+parent] = true
		}
		switch {
		case g.Action == "build-output":
			printed[""] += g.Output
		case g.Action == "build-fail":
			r.add(event{Message: printed[""]})
		case g.Test == "" && g.Action == "output":
			printed[g.Package] += g.Output
		case g.Test == "" && g.Action == "fail" && r.cutShort(g.Package):
			r.add(event{Message: printed[g.Package]})
		case g.Test == "", g.Action == "output", !j.Subtests && len(e.Titles) > 1:
		case g.Action == "pass", g.Action == "fail", g.Action == "skip":
			e.Outcome, e.Seconds, e.Message, e.Output = suite.Outcome(g.Action), g.Elapsed, printed[e.ID], printed[e.ID]
			runs.add(&r, e)
		default:
			e.Running = new(g.Action == "run" || g.Action == "cont")
			runs.add(&r, e)
		}
	})
	if j.Subtests {
		r.tests = slices.DeleteFunc(r.tests, func(e *event) bool { return parents[e.ID] })
	}
	return r
}

// goRuns tells apart tests that Go reports under one name: those of a package
// and of its _test package. Go numbers subtests itself.
type goRuns struct {
	counter
	// keys are those of a name's current runs. Nothing tells parallel ones apart, so they share their events.
	keys map[string][]string
	open map[string]int
}

// track reports that an action starts a test while no namesake is running.
func (g goRuns) track(id, action string) (fresh bool) {
	switch action {
	case "list":
		g.keys[id] = []string{g.next(id)}
	case "run":
		if fresh = g.open[id] == 0; fresh {
			g.keys[id] = nil
		}
		g.keys[id] = append(g.keys[id], g.next(id))
		g.open[id]++
	case "pass", "fail", "skip":
		g.open[id] = max(g.open[id]-1, 0)
	}
	return fresh
}

// lineage returns the ids of an event's test and of its parents. A test that
// is not running is no parent: a subtest can have a slash in its name.
func (g goRuns) lineage(e goEvent) (ids []string) {
	for name := e.Test; name != "" && name != "." && name != "/"; name = path.Dir(name) {
		if id := e.Package + "." + name; name == e.Test || g.open[id] > 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

func (g goRuns) add(r *report, e event) {
	if g.keys[e.ID] == nil {
		r.add(e)
	}
	for _, e.Key = range g.keys[e.ID] {
		r.add(e)
	}
}

// cutShort reports that a package's failure is more than that of some of its tests.
func (r *report) cutShort(pkg string) bool {
	explained := false
	for _, e := range r.tests {
		if e.ID != pkg+"."+strings.Join(e.Titles, "/") {
			continue
		}
		if e.running() || e.panicked() {
			return true
		}
		explained = explained || e.Outcome == suite.Fail
	}
	return !explained
}

// panicked recognises the Go test that took the rest of its package with it.
func (e *event) panicked() bool {
	return e.Outcome == suite.Fail && strings.Contains(e.Output, "panic: ") && strings.Contains(e.Output, "\ngoroutine ")
}

func framing(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "=== ") || strings.HasPrefix(line, "--- PASS: ") || strings.HasPrefix(line, "--- FAIL: ") || strings.HasPrefix(line, "--- SKIP: ")
}

// describeGoTests gives a test the comment on the function of its name, unless
// several have that name.
func describeGoTests(tree *scratch.Tree, tests []test) {
	comments := map[string][]string{}
	for _, name := range tree.Files {
		if !strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(tree.Root, name), nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			continue
		}
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && f.Recv == nil {
				comments[f.Name.Name] = append(comments[f.Name.Name], strings.TrimSpace(f.Doc.Text()))
			}
		}
	}
	for i, t := range tests {
		if found := comments[t.Titles[0]]; len(found) == 1 {
			tests[i].Description = found[0]
		}
	}
}
