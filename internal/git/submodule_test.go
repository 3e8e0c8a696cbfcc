package git

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func gitIn(t *testing.T, dir string, args ...string) string {
	t.Helper()
	out, err := run(t.Context(), dir, nil, append([]string{"-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "protocol.file.allow=always"}, args...)...)
	check(t, err)
	return out
}

func commitAll(t *testing.T, dir string) {
	t.Helper()
	gitIn(t, dir, "add", "--all")
	gitIn(t, dir, "commit", "-m", "More")
}

func checkOut(t *testing.T, dir, ref string) *Checkout {
	t.Helper()
	repo := must(Open(t.Context(), dir))
	c := must(repo.Checkout(t.Context(), must(repo.Commit(t.Context(), ref))))
	t.Cleanup(c.Close)
	return c
}

func wantFile(t *testing.T, c *Checkout, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(c.Root, name)); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q; the checkout lacks: %v", name, got, err, want, c.Lacks(c.Root))
	}
}

// family returns a repository with the submodule evals/shared, which has the
// submodule deep, and the remote of the first.
func family(t *testing.T) (top, shared string) {
	shared = committed(t, map[string]string{"a.yaml": "one"})
	gitIn(t, shared, "submodule", "add", committed(t, map[string]string{"b.yaml": "deep"}), "deep")
	commitAll(t, shared)
	top = committed(t, map[string]string{"app/system.md": "Be of use."})
	gitIn(t, top, "submodule", "add", "--name", "a.name", shared, "evals/shared")
	gitIn(t, top, "submodule", "update", "--init", "--recursive")
	commitAll(t, top)
	return top, shared
}

func TestSubmodulesAreFilledInAtTheRecordedCommit(t *testing.T) {
	for name, prepare := range map[string]func(t *testing.T, top string) (dir, ref string){
		"ahead and dirty": func(t *testing.T, top string) (string, string) {
			write(t, filepath.Join(top, "evals/shared/a.yaml"), "two")
			commitAll(t, filepath.Join(top, "evals/shared"))
			write(t, filepath.Join(top, "evals/shared/deep/b.yaml"), "dirt")
			return top, "HEAD"
		},
		"deinitialised": func(t *testing.T, top string) (string, string) {
			gitIn(t, top, "submodule", "deinit", "--all", "--force")
			return top, "HEAD"
		},
		"moved since": func(t *testing.T, top string) (string, string) {
			gitIn(t, top, "mv", "evals/shared", "elsewhere")
			gitIn(t, top, "commit", "-m", "Move")
			return top, "HEAD~1"
		},
		"sparse": func(t *testing.T, top string) (string, string) {
			gitIn(t, filepath.Join(top, "evals/shared"), "sparse-checkout", "set", "--no-cone", "/none")
			gitIn(t, top, "sparse-checkout", "set", "--sparse-index", "app")
			return top, "HEAD"
		},
		"linked work tree": func(t *testing.T, top string) (string, string) {
			dir := filepath.Join(t.TempDir(), "linked")
			gitIn(t, top, "worktree", "add", "--detach", dir)
			return dir, "HEAD"
		},
	} {
		t.Run(name, func(t *testing.T) {
			top, _ := family(t)
			dir, ref := prepare(t, top)
			c := checkOut(t, filepath.Join(dir, "app"), ref)
			wantFile(t, c, "evals/shared/a.yaml", "one")
			wantFile(t, c, "evals/shared/deep/b.yaml", "deep")
			check(t, c.Lacks(c.Root))
		})
	}
}

func TestASubmodulesNewCommitIsFetchedAndTheCloneStaysAsItWas(t *testing.T) {
	for _, protocol := range []string{"2", "0"} { // the older hands out only the tips of branches
		top, shared := family(t)
		sub := filepath.Join(top, "evals/shared")
		gitIn(t, sub, "config", "protocol.version", protocol)
		write(t, filepath.Join(shared, "a.yaml"), "two")
		commitAll(t, shared)
		gitIn(t, top, "update-index", "--cacheinfo", "160000,"+gitIn(t, shared, "rev-parse", "HEAD")+",evals/shared")
		gitIn(t, top, "commit", "-m", "Move on")
		gitIn(t, shared, "commit", "--allow-empty", "-m", "Later")
		state := func() string {
			return gitIn(t, sub, "for-each-ref", "refs/heads", "refs/remotes") + gitIn(t, sub, "ls-files", "--stage") + gitIn(t, sub, "status", "--porcelain=2", "--branch") + gitIn(t, top, "status", "--porcelain=2")
		}
		before := state()
		wantFile(t, checkOut(t, top, "HEAD"), "evals/shared/a.yaml", "two")
		if after := state(); after != before {
			t.Errorf("the clone went from\n%s\nto\n%s", before, after)
		}

		gitIn(t, top, "update-index", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",evals/shared")
		gitIn(t, top, "commit", "-m", "Forget to push")
		if err := checkOut(t, top, "HEAD").Lacks("evals"); err == nil || !strings.Contains(err.Error(), "commit 1111111111 of the submodule evals/shared cannot be had (origin does not have it)") {
			t.Errorf("got %v", err)
		}
	}
}

func TestRecordKeepsSubmodulesWhateverAHookDoes(t *testing.T) {
	top, _ := family(t)
	for _, hook := range []func(dir string){
		func(string) {},
		func(dir string) { gitIn(t, dir, "commit", "--allow-empty", "-m", "Hook") },
		func(dir string) { check(t, os.RemoveAll(dir)) },
	} {
		c := checkOut(t, top, "HEAD")
		write(t, filepath.Join(c.Root, "app/system.md"), "Be of more use.")
		hook(filepath.Join(c.Root, "evals/shared"))
		check(t, c.Record(t.Context(), "Edit"))
		if got := gitIn(t, top, "diff", "--name-status", "HEAD", c.Head); got != "M\tapp/system.md" {
			t.Errorf("the commit changes %q", got)
		}
	}
}

func TestLacksTellsWhichPathsAGapTouches(t *testing.T) {
	upstream, _ := family(t)
	for link, target := range map[string]string{"app/a-chain": "linked", "app/linked": "../evals/shared/deep", "app/out": "../../beside", "app/dead": "../../nowhere"} {
		if err := os.Symlink(target, filepath.Join(upstream, link)); err != nil {
			t.Skip(err)
		}
	}
	commitAll(t, upstream)
	dir := filepath.Join(must(filepath.EvalSymlinks(t.TempDir())), "clone")
	write(t, filepath.Join(dir, "../beside/c.yaml"), "c")
	gitIn(t, upstream, "clone", ".", dir)
	gitIn(t, dir, "submodule", "update", "--init")
	c := checkOut(t, filepath.Join(dir, "app"), "HEAD")
	const deep = "the submodule evals/shared/deep is not initialised"
	for path, want := range map[string]string{
		"system.md": "", "*.yaml": "", "../evals/shared/a.yaml": "", "../evals/shared/deeper": "", "../evals/*.yaml": "", "dead": "", "../..": "",
		"..": deep, "../evals": deep, "../evals/shared/deep/b.yaml": deep, "../**/*.yaml": deep, "../e*/*/d*": deep, "../{x,evals/shared}": deep,
		"linked": deep, "a-chain/b.yaml": deep, filepath.Join(dir, "evals"): deep, "out/c.yaml": "the link app/out leads out",
	} {
		if err := c.Lacks(path); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("Lacks(%q) = %v, want %q", path, err, want)
		}
	}
	for name, want := range map[string]string{"system.md": "", "../evals/shared/a.yaml": "evals/shared", "linked": "evals/shared"} {
		if got := c.Submodule(name); got != want {
			t.Errorf("Submodule(%q) = %q", name, got)
		}
	}
}

func TestAnLFSPointerIsFilledInOrMissed(t *testing.T) {
	id := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	files := map[string]string{".gitattributes": "*.csv filter=lfs\n"}
	for _, name := range []string{"pulled", "newer", "unwanted"} {
		files[name+".csv"] = fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", id(name), len(name))
	}
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1") // where an installed Git LFS has its filter
	dir := committed(t, files)
	gitIn(t, dir, "config", "filter.lfs.clean", "cat")
	write(t, filepath.Join(dir, ".git/lfs/objects", id("pulled")[:2], id("pulled")[2:4], id("pulled")), "pulled")
	write(t, filepath.Join(dir, "newer.csv"), "older")
	c := checkOut(t, dir, "HEAD")
	wantFile(t, c, "pulled.csv", "pulled")
	check(t, c.Lacks("pulled.csv", "unwanted.csv"))
	if err := c.Lacks("*.csv"); err == nil || !strings.Contains(err.Error(), "newer.csv is in Git LFS") {
		t.Errorf("got %v", err)
	}
}
