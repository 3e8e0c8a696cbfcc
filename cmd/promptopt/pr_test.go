package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/promptopt/promptopt/internal/forge/forgetest"
)

// TestRequests runs testdata/pr on a simulated GitHub, and its forge_ scripts on
// a simulated GitLab too. TestRequestsOnGitea runs those on a real Gitea.
func TestRequests(t *testing.T) {
	for kind, glob := range map[string]string{"github": "*", "gitlab": "forge_*"} {
		t.Run(kind, func(t *testing.T) {
			runRequestScripts(t, glob, func(env *testscript.Env) (scriptForge, error) {
				s, err := forgetest.Start(filepath.Join(env.WorkDir, "forge"))
				if err != nil {
					return nil, err
				}
				env.Defer(s.Close)
				env.Setenv("PROMPTOPT_PR_FORGE", kind)
				env.Setenv("FORGE_ACCESS", forgetest.Token)
				return simulatedForge{s}, nil
			})
		})
	}
}

// A scriptForge does what people do on a forge, for these commands:
//
//	forge init                   commits the project, and pushes it to a new $ORIGIN
//	forge git ARGS…              runs git, signed in
//	forge list                   prints each request's number, state, title and body
//	forge merge|close N          ends a request
//	forge comment N USER TEXT    writes on it, as owner or reader
//	forge fail STATUS [late]     fails the next POST, after its effect if late
//
// The scripts also have those of TestScripts.
type scriptForge interface {
	do(ts *testscript.TestScript, verb string, number int, args []string) error
}

func runRequestScripts(t *testing.T, glob string, start func(*testscript.Env) (scriptForge, error)) {
	files, err := filepath.Glob("testdata/pr/" + glob + ".txtar")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Files: files, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) (err error) {
			if err := setUp(env); err != nil {
				return err
			}
			env.Setenv("PROMPTOPT_PR_TOKEN_ENV", "FORGE_ACCESS")
			env.Setenv("PROMPTOPT_RIGOR", "quick")
			if env.Values["forge"], err = start(env); err != nil {
				return err
			}
			return os.CopyFS(env.Cd, os.DirFS("testdata/pr/project"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"simmodel": cmdSimmodel, "calls": cmdCalls, "await": cmdAwait, "requests": cmdRequests, "status": cmdStatus,
			"capture": cmdCapture, "json": cmdJSON, "replace": cmdReplace, "forge": cmdForge,
		},
	})
}

func cmdForge(ts *testscript.TestScript, _ bool, args []string) {
	verb, args, number := args[0], args[1:], 0
	if verb == "init" {
		for _, git := range [][]string{{"init", "--initial-branch=main"}, {"add", "."}, {"commit", "-m", "First"}} {
			ts.Check(ts.Exec("git", git...))
		}
	} else if verb != "git" && len(args) > 0 {
		var err error
		number, err = strconv.Atoi(args[0])
		ts.Check(err)
		args = args[1:]
	}
	ts.Check(ts.Value("forge").(scriptForge).do(ts, verb, number, args))
	if verb == "init" {
		ts.Check(ts.Exec("git", "remote", "get-url", "origin"))
		ts.Setenv("ORIGIN", strings.TrimSpace(ts.ReadFile("stdout")))
	}
}

func signedGit(ts *testscript.TestScript, token string, args ...string) error {
	return ts.Exec("git", append([]string{"-c", "http.extraHeader=Authorization: token " + token}, args...)...)
}

type simulatedForge struct{ *forgetest.Server }

func (s simulatedForge) do(ts *testscript.TestScript, verb string, number int, args []string) error {
	switch verb {
	case "init":
		ts.Check(ts.Exec("git", "remote", "add", "origin", s.URL+"/"+forgetest.Path+".git"))
		return signedGit(ts, forgetest.Token, "push", "origin", "main")
	case "git":
		return signedGit(ts, forgetest.Token, args...)
	case "list":
		fmt.Fprintln(ts.Stdout(), "Requests:")
		for _, p := range s.Pulls() {
			fmt.Fprintf(ts.Stdout(), "request %d %s: %s\n%s\n", p.Number, p.State, p.Title, p.Body)
		}
	case "merge":
		return s.Merge(number)
	case "close":
		s.Change(number, func(p *forgetest.Pull) { p.State = "closed" })
	case "comment":
		s.Change(number, func(p *forgetest.Pull) { p.Notes = append(p.Notes, forgetest.Note{Author: args[0], Text: args[1]}) })
	case "fail":
		s.Fail(forgetest.Fault{Method: http.MethodPost, Status: number, Late: len(args) > 0})
	default:
		return fmt.Errorf("no forge command %s", verb)
	}
	return nil
}
