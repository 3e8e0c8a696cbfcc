package git

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestEveryVariableThatGitCallsLocalIsPrivate(t *testing.T) {
	for name := range strings.FieldsSeq(must(run(t.Context(), t.TempDir(), nil, "rev-parse", "--local-env-vars"))) {
		if !IsPrivateVariable(name) {
			t.Errorf("%s would reach a suite", name)
		}
	}
}

func TestTheCallersRepositoryIsNotUsed(t *testing.T) {
	ctx := t.Context()
	caller, dir := committed(t, map[string]string{"other": "x"}), committed(t, map[string]string{"app/a": "a"})
	index := filepath.Join(caller, ".git", "index")
	before := string(must(os.ReadFile(index)))
	for name, value := range map[string]string{
		"GIT_DIR": filepath.Join(caller, ".git"), "GIT_WORK_TREE": caller, "GIT_INDEX_FILE": index, "GIT_PREFIX": "elsewhere/",
		"GIT_OBJECT_DIRECTORY": filepath.Join(caller, ".git", "objects"), "GIT_LITERAL_PATHSPECS": "1",
	} {
		t.Setenv(name, value)
	}
	repo := must(Open(ctx, filepath.Join(dir, "app")))
	c := must(repo.Checkout(ctx, must(repo.Commit(ctx, "HEAD"))))
	defer c.Close()
	write(t, filepath.Join(c.Dir(), "a"), "b")
	check(t, c.Record(ctx, "Second"))
	if got := must(repo.git(ctx, "diff", "--name-only", "HEAD", c.Head)); got != "app/a" || !repo.Tracks(ctx, "a") {
		t.Errorf("the commit changes %q, or the file is not tracked", got)
	}
	if string(must(os.ReadFile(index))) != before {
		t.Error("the caller's index changed")
	}
	if _, err := Open(ctx, t.TempDir()); err == nil {
		t.Error("a folder outside the caller's work tree has a repository")
	}
}

func TestAWorkTreeMayHaveItsRepositoryElsewhere(t *testing.T) {
	ctx, dir := t.Context(), committed(t, map[string]string{"app/a": "a"})
	gitDir := filepath.Join(t.TempDir(), "repo.git")
	check(t, os.Rename(filepath.Join(dir, ".git"), gitDir))
	t.Chdir(dir)
	t.Setenv("GIT_DIR", gitDir)
	t.Setenv("GIT_WORK_TREE", ".") // as git gives it to a hook
	repo := must(Open(ctx, filepath.Join(dir, "app")))
	c := must(repo.Checkout(ctx, must(repo.Commit(ctx, "HEAD"))))
	defer c.Close()
	if got := string(must(os.ReadFile(filepath.Join(c.Dir(), "a")))); got != "a" || !repo.Tracks(ctx, "a") {
		t.Errorf("the checkout holds %q, or the file is not tracked", got)
	}
}

func TestSettingsInTheEnvironmentReachFetchAndPush(t *testing.T) {
	var header atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header.Store(r.Header.Get("Authorization") + ", " + r.Header.Get("X-Job"))
		http.NotFound(w, r)
	}))
	defer server.Close()
	ctx := t.Context()
	remote := Remote{Repo: must(Open(ctx, committed(t, map[string]string{"a": "a"}))), Name: server.URL + "/r.git"}
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "http.extraHeader")
	t.Setenv("GIT_CONFIG_VALUE_0", "Authorization: token s3cret")
	t.Setenv("GIT_CONFIG_PARAMETERS", "'http.extraHeader=X-Job: 7'")
	for name, transfer := range map[string]func(){
		"fetch": func() { _, _ = remote.git(ctx, fetchArgs(remote.Name, "main")...) },
		"push":  func() { _ = remote.Move(ctx, "fix", "", "HEAD") },
	} {
		header.Store("")
		transfer()
		if got := header.Load(); got != "token s3cret, 7" {
			t.Errorf("%s sent %q", name, got)
		}
	}
}
