package git

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func committed(t *testing.T, files map[string]string) string {
	t.Helper()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	dir := t.TempDir()
	for name, text := range files {
		write(t, filepath.Join(dir, name), text)
	}
	must(run(t.Context(), dir, nil, "init"))
	must(run(t.Context(), dir, nil, "add", "."))
	must(run(t.Context(), dir, nil, "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "First"))
	return dir
}

func TestCheckoutGivesTheCommitAndLeavesTheWorkTreeAlone(t *testing.T) {
	dir := committed(t, map[string]string{"app/a.txt": "old", "top.txt": "top", ".gitattributes": "top.txt export-ignore\n"})
	write(t, filepath.Join(dir, "app/a.txt"), "new")
	must(run(t.Context(), dir, nil, "add", "."))

	repo := must(Open(t.Context(), filepath.Join(dir, "app")))
	checkout := must(repo.Checkout(t.Context(), must(repo.Commit(t.Context(), "HEAD"))))
	defer checkout.Close()
	out := checkout.Root
	for path, want := range map[string]string{
		filepath.Join(out, repo.Prefix, "a.txt"): "old",
		filepath.Join(out, "top.txt"):            "top",
		filepath.Join(dir, "app/a.txt"):          "new",
	} {
		if got := string(must(os.ReadFile(path))); got != want {
			t.Errorf("%s holds %q, want %q", path, got, want)
		}
	}
	if got := must(run(t.Context(), dir, nil, "status", "--porcelain")); got != "M  app/a.txt" {
		t.Errorf("the index changed: %q", got)
	}
}

func TestCommitRefusesWhatIsNoCommit(t *testing.T) {
	repo := must(Open(t.Context(), committed(t, map[string]string{"a": "a"})))
	for _, ref := range []string{"nowhere", "--all", "HEAD:a", ""} {
		if _, err := repo.Commit(t.Context(), ref); err == nil || !strings.Contains(err.Error(), "names no commit") {
			t.Errorf("Commit(%q): %v", ref, err)
		}
	}
}

func TestOpenWithoutGit(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := Open(t.Context(), t.TempDir()); !errors.Is(err, ErrMissing) {
		t.Errorf("got %v", err)
	}
}
