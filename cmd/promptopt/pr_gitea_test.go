//go:build integration

package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/promptopt/promptopt/internal/forge/giteatest"
)

// TestRequestsOnGitea gives promptopt the token of a collaborator who is no admin.
func TestRequestsOnGitea(t *testing.T) {
	s, err := giteatest.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	tokens := map[string]string{}
	for _, user := range []string{"robot", "writer", "reader"} {
		if tokens[user], err = s.User(user); err != nil {
			t.Fatal(err)
		}
	}
	runRequestScripts(t, "forge_*", func(env *testscript.Env) (scriptForge, error) {
		env.Setenv("PROMPTOPT_PR_FORGE", "gitea")
		env.Setenv("FORGE_ACCESS", tokens["robot"])
		return realGitea{s, filepath.Base(env.WorkDir), tokens}, nil
	})
}

type realGitea struct {
	*giteatest.Server
	repo   string
	tokens map[string]string
}

func (s realGitea) do(ts *testscript.TestScript, verb string, number int, args []string) error {
	switch verb {
	case "init":
		err := s.Repo(s.repo, ts.MkAbs("."))
		for user, may := range map[string]string{"robot": "write", "writer": "write", "reader": "read"} {
			err = errors.Join(err, s.Call(s.Token, "PUT /repos/"+giteatest.Owner+"/"+s.repo+"/collaborators/"+user, map[string]string{"permission": may}, nil))
		}
		return err
	case "git":
		return signedGit(ts, s.Token, args...)
	case "list":
		pulls, err := s.Pulls(s.repo)
		fmt.Fprintln(ts.Stdout(), "Requests:")
		for _, p := range pulls {
			if p.Merged {
				p.State = "merged"
			}
			fmt.Fprintf(ts.Stdout(), "request %d %s: %s\n%s\n", p.Number, p.State, p.Title, p.Body)
		}
		return err
	case "merge":
		return s.Merge(s.repo, number)
	case "close":
		return s.Decline(s.repo, number)
	case "comment":
		return s.Comment(s.tokens[map[string]string{"owner": "writer", "reader": "reader"}[args[0]]], s.repo, number, args[1])
	}
	return fmt.Errorf("no forge command %s", verb)
}
