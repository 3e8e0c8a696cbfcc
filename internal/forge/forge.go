// Package forge opens and follows pull requests on GitHub, GitLab and Gitea or
// Forgejo.
//
// It speaks their REST APIs itself: for these few calls, the three usual client
// libraries would make the program a quarter larger (8 MB).
package forge

import (
	"context"
	"slices"
	"strings"
	"time"
)

// A Forge holds one repository's pull requests.
type Forge interface {
	// Requests lists those that a query names. Requests from forks are left out.
	Requests(ctx context.Context, q Query) ([]Request, error)
	// Save opens a request that has no Number. Otherwise it sets the title and
	// the body, and closes the request if its State is Closed. An error leaves
	// it unknown whether a request was opened.
	Save(ctx context.Context, r Request) (Request, error)
	// Comments lists what people with write access said on a request, in its
	// thread and in reviews, oldest first.
	Comments(ctx context.Context, number int) ([]Comment, error)
}

// A Query names the request with a Number or, without one, all that are open
// and, with Ended, also the page of others that changed last.
type Query struct {
	Number int
	Ended  bool
}

// A State says what has become of a request.
type State string

// The states of a request.
const (
	Open   State = "open"
	Merged State = "merged"
	Closed State = "closed"
)

// A Request is a pull request, or a merge request.
type Request struct {
	Number int
	URL    string
	State  State
	// Branch is to be merged Into another. Commit is its tip.
	Branch, Into, Commit string
	Title, Body          string
	Created, Updated     time.Time
}

// A Comment is what one person wrote.
type Comment struct {
	Author, Text string
	At           time.Time
}

// BodyLimit is the length in bytes that a body may have on every forge. It is
// that of MySQL's TEXT, and one under GitHub's limit in characters.
const BodyLimit = 65535

// New returns the forge of a repository. It makes no call.
func New(r Repo, token string) Forge {
	switch r.Kind {
	case GitLab:
		return newGitLab(r, token)
	case Gitea:
		return newGitea(r, token)
	default:
		return newGitHub(r, token)
	}
}

// byWriters keeps the comments that are not blank and whose author may write,
// in order of time. It asks about each author once.
func byWriters(all []Comment, mayWrite func(author string) (bool, error)) ([]Comment, error) {
	var kept []Comment
	known := map[string]bool{"": false}
	for _, c := range all {
		if strings.TrimSpace(c.Text) == "" {
			continue
		}
		may, ok := known[c.Author]
		if !ok {
			var err error
			if may, err = mayWrite(c.Author); err != nil {
				return nil, err
			}
			known[c.Author] = may
		}
		if may {
			kept = append(kept, c)
		}
	}
	slices.SortStableFunc(kept, func(a, b Comment) int { return a.At.Compare(b.At) })
	return kept, nil
}

// A wire is a request as one forge writes it.
type wire interface {
	// request also reports whether the branch is in the repository itself.
	request() (r Request, own bool)
}

// find answers a query from the collection at path, which open and ended filter.
func find[W wire](ctx context.Context, c *client, q Query, path, open, ended string) ([]Request, error) {
	var wires []W
	var err error
	if q.Number != 0 {
		wires = make([]W, 1)
		_, err = c.call(ctx, "GET", at(path, q.Number), nil, &wires[0])
	} else if wires, err = pages[W](ctx, c, path+"?"+open); err == nil && q.Ended {
		var page []W
		_, err = c.call(ctx, "GET", path+"?"+ended, nil, &page)
		wires = append(page, wires...) // first, since it is the later reading
	}
	if err != nil {
		return nil, err
	}
	var requests []Request
	seen := map[int]bool{}
	for _, w := range wires {
		if r, own := w.request(); own && !seen[r.Number] {
			requests, seen[r.Number] = append(requests, r), true
		}
	}
	return requests, nil
}

func save[W wire](ctx context.Context, c *client, method, path string, fields map[string]any) (Request, error) {
	var w W
	_, err := c.call(ctx, method, path, fields, &w)
	r, _ := w.request()
	return r, err
}
