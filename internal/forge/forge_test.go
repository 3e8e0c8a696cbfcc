package forge

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/promptopt/promptopt/internal/forge/forgetest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// simulated runs a test on each simulated forge.
func simulated(t *testing.T, test func(*testing.T, Kind, *forgetest.Server, Forge)) {
	for _, kind := range []Kind{GitHub, GitLab} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			s := must(forgetest.Start(t.TempDir()))
			defer s.Close()
			f := New(Repo{Kind: kind, Site: s.URL, Path: forgetest.Path}, forgetest.Token)
			f.(interface{ hurry() }).hurry()
			test(t, kind, s, f)
		})
	}
}

func (c *client) hurry() { c.pause = time.Millisecond }

func states(requests []Request) string {
	var words []string
	for _, r := range requests {
		words = append(words, fmt.Sprint(r.Number, ":", r.State))
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func TestRequestsArePagedAndForksLeftOut(t *testing.T) {
	simulated(t, func(t *testing.T, _ Kind, s *forgetest.Server, f Forge) {
		for i, state := range []string{"closed", "open", "open", "open", "open", "open", "closed", "merged"} {
			s.Add(forgetest.Pull{State: state, Branch: fmt.Sprint("b", i), Into: "main", Fork: i == 3})
		}
		for q, want := range map[Query]string{
			{}:            "2:open 3:open 5:open 6:open",
			{Ended: true}: "2:open 3:open 5:open 6:open 7:closed 8:merged",
			{Number: 1}:   "1:closed",
		} {
			if got := states(must(f.Requests(t.Context(), q))); got != want {
				t.Errorf("%+v gives %s, want %s", q, got, want)
			}
		}
		if _, err := f.Requests(t.Context(), Query{Number: 99}); !IsMissing(err) {
			t.Errorf("a request that does not exist: %v", err)
		}
	})
}

func TestSaveOpensUpdatesAndCloses(t *testing.T) {
	simulated(t, func(t *testing.T, _ Kind, s *forgetest.Server, f Forge) {
		draft := Request{Branch: "fix", Into: "main", Title: "One", Body: strings.Repeat("x", BodyLimit)}
		r := must(f.Save(t.Context(), draft))
		if r.Number != 1 || r.State != Open || r.Branch != "fix" || r.Into != "main" || !strings.HasPrefix(r.URL, s.URL) {
			t.Errorf("opened %d %s %s %s %s", r.Number, r.State, r.Branch, r.Into, r.URL)
		}
		_, err := f.Save(t.Context(), draft)
		wantError(t, err, "already exists")
		r.Title, r.Body, r.State = "Two", "Text", Closed
		must(f.Save(t.Context(), r))
		if got := s.Pulls(); len(got) != 1 || got[0].Title != "Two" || got[0].Body != "Text" || got[0].State != "closed" {
			t.Errorf("the forge has %+v", got)
		}
	})
}

func TestCommentsAreThoseOfWriters(t *testing.T) {
	simulated(t, func(t *testing.T, kind Kind, s *forgetest.Server, f Forge) {
		notes := []forgetest.Note{{Author: "reader", Text: "no"}, {Author: "stranger", Text: "no"}, {Author: "owner", Text: " "}}
		if kind == GitHub {
			notes = append(notes, forgetest.Note{Author: "owner", Text: "a", Kind: "line"}, forgetest.Note{Author: "owner", Text: "b", Kind: "review"}, forgetest.Note{Author: "ci[bot]", Text: "no"})
		} else {
			notes = append(notes, forgetest.Note{Author: "owner", Text: "a"}, forgetest.Note{Author: "owner", Text: "b"},
				forgetest.Note{Author: "owner", Text: "no", Kind: "system"}, forgetest.Note{Author: "owner", Text: "no", Kind: "internal"})
		}
		s.Add(forgetest.Pull{State: "open", Notes: append(notes, forgetest.Note{Author: "owner", Text: "c"})})
		var got []string
		for _, c := range must(f.Comments(t.Context(), 1)) {
			got = append(got, c.Text)
		}
		if strings.Join(got, "") != "abc" {
			t.Errorf("got %q", got)
		}
	})
}

func TestFaults(t *testing.T) {
	simulated(t, func(t *testing.T, kind Kind, s *forgetest.Server, f Forge) {
		list := func(faults ...forgetest.Fault) error {
			for _, fault := range faults {
				fault.Method = "GET"
				s.Fail(fault)
			}
			_, err := f.Requests(t.Context(), Query{})
			return err
		}
		now := http.Header{"Retry-After": {"0"}}
		if err := list(forgetest.Fault{Status: 502, Body: "<html>"}, forgetest.Fault{Status: 429, Header: now}, forgetest.Fault{Status: 403, Header: now}); err != nil {
			t.Errorf("passing faults were not outlasted: %v", err)
		}
		spent := http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)}}
		wantError(t, list(forgetest.Fault{Status: 403, Header: spent}), "the rate limit lifts in")
		wantError(t, list(forgetest.Fault{Status: 403, Body: `{"error":"insufficient_scope","error_description":"needs api"}`}), "insufficient_scope needs api", "must be allowed")
		wantError(t, list(forgetest.Fault{Status: 200, Body: "<html>Sign in"}), "check pr.forge")
		wantError(t, list(forgetest.Fault{Status: 400, Body: `{"message":"bad ` + forgetest.Token + `"}`}), "bad [redacted")
		wantError(t, list(slices.Repeat([]forgetest.Fault{{Status: 503}}, mostTries)...), "HTTP 503")

		_, err := New(Repo{Kind: kind, Site: s.URL, Path: forgetest.Path}, "wrong").Requests(t.Context(), Query{})
		wantError(t, err, "HTTP 401", "has expired")

		s.Fail(forgetest.Fault{Method: "POST", Status: 429, Header: now}, forgetest.Fault{Method: "POST", Status: 504, Late: true})
		_, err = f.Save(t.Context(), Request{Branch: "fix", Into: "main"})
		wantError(t, err, "HTTP 504") // and not "already exists", from a second try
	})
}

func TestTheTokenFollowsNoLinkToAnotherServer(t *testing.T) {
	simulated(t, func(t *testing.T, _ Kind, s *forgetest.Server, f Forge) {
		other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server was called") }))
		defer other.Close()
		s.Fail(forgetest.Fault{Method: "GET", Status: 301, Header: http.Header{"Location": {other.URL}}})
		_, err := f.Requests(t.Context(), Query{})
		wantError(t, err, "redirect was not followed")

		s.Add(forgetest.Pull{State: "open"})
		s.Fail(forgetest.Fault{Method: "GET", Status: 200, Body: "[]", Header: http.Header{"Link": {"<" + other.URL + `/x?page=1>; rel="next"`}}})
		if got := states(must(f.Requests(t.Context(), Query{}))); got != "1:open" {
			t.Errorf("the next page gave %q", got)
		}
	})
}
