// Package forgetest simulates one repository on GitHub Enterprise or GitLab,
// after their REST documentation: its requests, comments, paging and errors,
// and a real git repository over HTTP.
package forgetest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The repository's path, and the only token that the server takes.
const (
	Path  = "owner/agent"
	Token = "simulated-forge-token-0123456789"
)

// pageSize is what a list is cut to, so that a few items show whether a client pages.
const pageSize = 2

// A Server is a simulated forge. Its user "owner" may write, and "reader" may read.
type Server struct {
	*httptest.Server

	dir    string
	mu     sync.Mutex
	pulls  []*Pull
	faults []Fault
	clock  time.Time
}

// A Pull is a request. Its State is open, merged or closed.
type Pull struct {
	Number                           int
	State, Title, Body, Branch, Into string
	Fork                             bool
	Notes                            []Note

	commit  string
	updated time.Time
}

// A Note is a comment. Its Kind is empty, "review" or "line" on GitHub, and empty, "system" or "internal" on GitLab.
type Note struct {
	Author, Text, Kind string

	at time.Time
}

// A Fault answers the next call of the API that has its Method.
type Fault struct {
	Method string
	Status int
	Header http.Header
	Body   string
	// Late lets the call have its effect first.
	Late bool
}

// Start serves the bare repository that it makes in dir.
func Start(dir string) (*Server, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return nil, err
	}
	s := &Server{dir: filepath.Join(dir, Path+".git"), clock: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	if out, err := exec.Command(git, "init", "--bare", "--template=", "--initial-branch=main", s.dir).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, out)
	}
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=owner"}}
	mux, api := http.NewServeMux(), http.NewServeMux()
	s.gitHub(api)
	s.gitLab(api)
	mux.Handle("/api/", s.guard(api))
	mux.HandleFunc("/"+Path+".git/", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != Token && r.Header.Get("Authorization") != "token "+Token {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
	s.Server = httptest.NewServer(mux)
	return s, nil
}

func (s *Server) guard(api http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		i := slices.IndexFunc(s.faults, func(f Fault) bool { return f.Method == r.Method })
		switch {
		case r.Header.Get("Authorization") != "Bearer "+Token:
			reply(w, http.StatusUnauthorized, object{"message": "Bad credentials"})
		case i < 0:
			api.ServeHTTP(w, r)
		default:
			f := s.faults[i]
			s.faults = slices.Delete(s.faults, i, i+1)
			if f.Late {
				api.ServeHTTP(httptest.NewRecorder(), r)
			}
			maps.Copy(w.Header(), f.Header)
			w.WriteHeader(f.Status)
			fmt.Fprint(w, f.Body)
		}
	}
}

// Fail queues faults.
func (s *Server) Fail(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, faults...)
}

// Add makes a request, as someone else would.
func (s *Server) Add(p Pull) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(&p)
}

// Change changes a request, as a person would.
func (s *Server) Change(number int, change func(*Pull)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s.pulls[number-1])
	s.touch(s.pulls[number-1])
}

// Pulls lists the requests, oldest first.
func (s *Server) Pulls() (pulls []Pull) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.pulls {
		pulls = append(pulls, *p)
	}
	return pulls
}

// Merge fast-forwards a request's base, and deletes its branch.
func (s *Server) Merge(number int) (err error) {
	s.Change(number, func(p *Pull) {
		commit := s.tip(p)
		p.State = "merged"
		if _, err = s.git("update-ref", "refs/heads/"+p.Into, commit); err == nil {
			_, err = s.git("update-ref", "-d", "refs/heads/"+p.Branch)
		}
	})
	return err
}

func (s *Server) git(args ...string) (string, error) {
	out, err := exec.Command("git", append([]string{"--git-dir=" + s.dir}, args...)...).Output()
	return strings.TrimSpace(string(out)), err
}

func (s *Server) tip(p *Pull) string {
	if p.State == "open" {
		p.commit, _ = s.git("rev-parse", "--verify", "--quiet", "refs/heads/"+p.Branch)
	}
	return p.commit
}

func (s *Server) add(p *Pull) {
	s.pulls = append(s.pulls, p)
	p.Number = len(s.pulls)
	s.touch(p)
}

func (s *Server) touch(p *Pull) {
	s.clock = s.clock.Add(time.Second)
	p.updated = s.clock
	for i, n := range p.Notes {
		if n.at.IsZero() {
			p.Notes[i].at = s.clock.Add(time.Duration(i) * time.Millisecond)
		}
	}
}

// taken reports that a branch has an open request.
func (s *Server) taken(branch string) bool {
	return slices.ContainsFunc(s.pulls, func(p *Pull) bool { return p.Branch == branch && p.State == "open" && !p.Fork })
}

// list writes the requests that keep chooses: newest first or, if asked, last changed first.
func (s *Server) list(w http.ResponseWriter, r *http.Request, byUpdate bool, keep func(*Pull) bool, render func(*Pull) object) {
	pulls := slices.Clone(s.pulls)
	if slices.Reverse(pulls); byUpdate {
		slices.SortFunc(pulls, func(a, b *Pull) int { return b.updated.Compare(a.updated) })
	}
	var items []object
	for _, p := range pulls {
		if keep(p) {
			items = append(items, render(p))
		}
	}
	s.page(w, r, items)
}

func (s *Server) page(w http.ResponseWriter, r *http.Request, items []object) {
	query := r.URL.Query()
	n, _ := strconv.Atoi(query.Get("page"))
	start := min(max(n-1, 0)*pageSize, len(items))
	end := min(start+pageSize, len(items))
	if end < len(items) {
		link := func(page int, rel string) string {
			query.Set("page", strconv.Itoa(page))
			return fmt.Sprintf("<%s%s?%s>; rel=%q", s.URL, r.URL.EscapedPath(), query.Encode(), rel)
		}
		w.Header().Set("Link", link(1, "first")+", "+link(max(n, 1)+1, "next"))
	}
	reply(w, http.StatusOK, append([]object{}, items[start:end]...))
}

// one serves a route whose {n} is a request's number.
func (s *Server) one(serve func(http.ResponseWriter, *http.Request, *Pull)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if n, _ := strconv.Atoi(r.PathValue("n")); n < 1 || n > len(s.pulls) {
			reply(w, http.StatusNotFound, object{"message": "Not Found"})
		} else {
			serve(w, r, s.pulls[n-1])
		}
	}
}

type object = map[string]any

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// fields returns the strings in a call's body.
func fields(r *http.Request) map[string]string {
	texts := map[string]string{}
	_ = json.NewDecoder(r.Body).Decode(&texts) // goes on past other types
	return texts
}
