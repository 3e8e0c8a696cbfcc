package git

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAShallowCloneCommitsOnTheNewestBaseAndStaysAsItWas(t *testing.T) {
	ctx, upstream := t.Context(), committed(t, map[string]string{"app/a.txt": "one", "b.txt": "b"})
	commit := func(text string) {
		write(t, filepath.Join(upstream, "app/a.txt"), text)
		must(run(ctx, upstream, nil, "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-am", text))
	}
	commit("two")
	dir := t.TempDir()
	must(run(ctx, dir, nil, "clone", "--depth=1", "file://"+filepath.ToSlash(upstream), "."))
	must(run(ctx, dir, nil, "sparse-checkout", "set", "--no-cone", "/app/"))
	commit("three")
	write(t, filepath.Join(dir, "app/a.txt"), "mine")
	state := func() string {
		return must(run(ctx, dir, nil, "for-each-ref", "refs/heads", "refs/remotes")) + string(must(os.ReadFile(filepath.Join(dir, ".git/index")))) + string(must(os.ReadFile(filepath.Join(dir, "app/a.txt"))))
	}
	before := state()

	repo := must(Open(ctx, filepath.Join(dir, "app")))
	remote := Remote{Repo: repo, Name: "origin"}
	base := must(remote.Tip(ctx, must(remote.Default(ctx))))
	c := must(repo.Checkout(ctx, base))
	defer c.Close()
	if got := string(must(os.ReadFile(filepath.Join(c.Dir(), "a.txt")))); got != "three" {
		t.Errorf("the checkout holds %q", got)
	}
	write(t, filepath.Join(c.Dir(), "a.txt"), "four")
	write(t, filepath.Join(c.Dir(), "litter"), "x")
	must(run(ctx, c.Dir(), nil, "add", ".")) // as a hook might
	must(run(ctx, c.Dir(), nil, "log"))
	check(t, c.Record(ctx, "Four"))
	check(t, remote.Move(ctx, "fix", "", c.Head))

	if got := must(run(ctx, upstream, nil, "diff", "--name-status", "HEAD", "fix")); got != "M\tapp/a.txt" {
		t.Errorf("the branch changes %q", got)
	}
	if state() != before {
		t.Error("the user's refs, index or files changed")
	}
	for _, host := range []Host{remote, Local{must(Open(ctx, upstream))}} {
		for _, from := range []string{"", base} {
			if host.Move(ctx, "fix", from, base) == nil || must(host.Tip(ctx, "fix")) != c.Head {
				t.Errorf("%T moved a branch from %q, where it was not", host, from)
			}
		}
		if tip := must(host.Tip(ctx, "none")); tip != "" {
			t.Errorf("%T has a branch that nobody made: %s", host, tip)
		}
	}
}

func TestALoginStaysWithItsOrigin(t *testing.T) {
	passwords := make(chan string, 100)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, ok := r.BasicAuth(); ok {
			passwords <- password
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer other.Close()
	own := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.URL+r.RequestURI, http.StatusMovedPermanently)
	}))
	defer own.Close()
	repo := must(Open(t.Context(), committed(t, map[string]string{"a": "a"})))
	t.Setenv("GIT_ASKPASS", "")
	for origin, sent := range map[string]bool{own.URL: false, other.URL: true} {
		_, err := Remote{repo, origin + "/r.git", Login{origin, "user", "s3cret$'"}}.Default(t.Context())
		if err == nil || strings.Contains(err.Error(), "s3cret") || (len(passwords) > 0) != sent {
			t.Errorf("%v, with %d passwords sent; want any: %v", err, len(passwords), sent)
		}
		for len(passwords) > 0 {
			if got := <-passwords; got != "s3cret$'" {
				t.Errorf("sent %q", got)
			}
		}
	}
}
