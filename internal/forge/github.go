package forge

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"
)

type gitHub struct{ *client }

func newGitHub(r Repo, token string) gitHub {
	api := r.Site + "/api/v3"
	if host, ok := strings.CutPrefix(r.Site, "https://"); ok && (host == "github.com" || strings.HasSuffix(host, ".ghe.com")) {
		api = "https://api." + host
	}
	c := newClient(api+"/repos/"+r.Path, "Bearer", token)
	c.header.Set("Accept", "application/vnd.github+json")
	return gitHub{c}
}

// A pull is a request as GitHub and Gitea write it.
type pull struct {
	Number             int
	URL                string `json:"html_url"`
	State, Title, Body string
	Head, Base         struct {
		Ref, Label, SHA string
		// Repo is null for a fork that has been deleted.
		Repo struct{ ID int64 }
	}
	Created time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`
	Merged  time.Time `json:"merged_at"`
}

func (p pull) request() (Request, bool) {
	r := Request{
		Number: p.Number, URL: p.URL, State: State(p.State), Branch: p.Head.Ref, Into: p.Base.Ref, Commit: p.Head.SHA,
		Title: p.Title, Body: p.Body, Created: p.Created, Updated: p.Updated,
	}
	if !p.Merged.IsZero() {
		r.State = Merged
	}
	if strings.HasPrefix(r.Branch, "refs/pull/") { // Gitea, once the branch is deleted
		r.Branch = p.Head.Label
	}
	return r, p.Head.Repo.ID == p.Base.Repo.ID
}

type account struct{ Login, Type string }

// A remark is a comment or a review, on GitHub or Gitea.
type remark struct {
	ID        int
	User      account
	Body      string
	State     string
	Created   time.Time `json:"created_at"`
	Submitted time.Time `json:"submitted_at"`
}

func (g gitHub) Requests(ctx context.Context, q Query) ([]Request, error) {
	return find[pull](ctx, g.client, q, "/pulls", "state=open&per_page=100", "state=closed&sort=updated&direction=desc&per_page=100")
}

func (g gitHub) Save(ctx context.Context, r Request) (Request, error) {
	fields := map[string]any{"title": r.Title, "body": r.Body}
	if r.Number == 0 {
		fields["head"], fields["base"] = r.Branch, r.Into
		return save[pull](ctx, g.client, "POST", "/pulls", fields)
	}
	if r.State == Closed {
		fields["state"] = "closed"
	}
	return save[pull](ctx, g.client, "PATCH", at("/pulls", r.Number), fields)
}

func (g gitHub) Comments(ctx context.Context, number int) ([]Comment, error) {
	var all []remark
	for _, path := range []string{at("/issues", number) + "/comments", at("/pulls", number) + "/reviews", at("/pulls", number) + "/comments"} {
		remarks, err := pages[remark](ctx, g.client, path+"?per_page=100")
		if err != nil {
			return nil, err
		}
		all = append(all, remarks...)
	}
	return byWriters(comments(all), func(login string) (bool, error) { return g.mayWrite(ctx, login) })
}

// mayWrite asks, because a comment's author_association also calls readers members.
func (g gitHub) mayWrite(ctx context.Context, login string) (bool, error) {
	var has struct{ Permission string }
	_, err := g.call(ctx, "GET", "/collaborators/"+url.PathEscape(login)+"/permission", nil, &has)
	if refused(err, http.StatusNotFound) {
		return false, nil
	}
	return has.Permission == "write" || has.Permission == "admin" || has.Permission == "owner", err
}

func comments(remarks []remark) []Comment {
	var all []Comment
	for _, r := range remarks {
		if r.Created.IsZero() {
			r.Created = r.Submitted
		}
		if r.User.Type != "Bot" && r.State != "PENDING" {
			all = append(all, Comment{r.User.Login, r.Body, r.Created})
		}
	}
	return all
}
