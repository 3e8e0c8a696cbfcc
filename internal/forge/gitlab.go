package forge

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// developer is the lowest of GitLab's access levels that may push.
const developer = 30

type gitLab struct{ *client }

func newGitLab(r Repo, token string) gitLab {
	return gitLab{newClient(r.Site+"/api/v4/projects/"+url.PathEscape(r.Path), "Bearer", token)}
}

type mergeRequest struct {
	IID                            int
	URL                            string `json:"web_url"`
	State, Title, Description, SHA string

	Branch  string    `json:"source_branch"`
	Into    string    `json:"target_branch"`
	Source  int64     `json:"source_project_id"`
	Target  int64     `json:"target_project_id"`
	Created time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`
}

func (m mergeRequest) request() (Request, bool) {
	state := State(m.State)
	if state != Merged && state != Closed { // "opened", or "locked" while it is being merged
		state = Open
	}
	return Request{
		Number: m.IID, URL: m.URL, State: state, Branch: m.Branch, Into: m.Into, Commit: m.SHA,
		Title: m.Title, Body: m.Description, Created: m.Created, Updated: m.Updated,
	}, m.Source == m.Target
}

func (g gitLab) Requests(ctx context.Context, q Query) ([]Request, error) {
	return find[mergeRequest](ctx, g.client, q, "/merge_requests", "state=opened&per_page=100", "state=all&order_by=updated_at&sort=desc&per_page=100")
}

func (g gitLab) Save(ctx context.Context, r Request) (Request, error) {
	fields := map[string]any{"title": r.Title, "description": r.Body}
	if r.Number == 0 {
		fields["source_branch"], fields["target_branch"], fields["remove_source_branch"] = r.Branch, r.Into, true
		return save[mergeRequest](ctx, g.client, "POST", "/merge_requests", fields)
	}
	if r.State == Closed {
		fields["state_event"] = "close"
	}
	return save[mergeRequest](ctx, g.client, "PUT", at("/merge_requests", r.Number), fields)
}

// Comments leaves out internal notes, which must not reach a model's service.
func (g gitLab) Comments(ctx context.Context, number int) ([]Comment, error) {
	notes, err := pages[struct {
		Body                           string
		System, Internal, Confidential bool
		Created                        time.Time `json:"created_at"`
		Author                         struct {
			ID       int
			Username string
		}
	}](ctx, g.client, at("/merge_requests", number)+"/notes?per_page=100")
	if err != nil {
		return nil, err
	}
	var all []Comment
	ids := map[string]int{}
	for _, n := range notes {
		if !n.System && !n.Internal && !n.Confidential {
			all, ids[n.Author.Username] = append(all, Comment{n.Author.Username, n.Body, n.Created}), n.Author.ID
		}
	}
	return byWriters(all, func(name string) (bool, error) {
		var member struct {
			Level int `json:"access_level"`
		}
		_, err := g.call(ctx, "GET", at("/members/all", ids[name]), nil, &member)
		if refused(err, http.StatusNotFound) {
			return false, nil
		}
		return member.Level >= developer, err
	})
}
