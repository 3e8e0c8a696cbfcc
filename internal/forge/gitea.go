package forge

import (
	"context"
	"net/http"
	"slices"
	"strings"
)

// gitea differs from GitHub in its paging, its reviews and who may ask about access.
type gitea struct {
	gitHub
	owner string
}

func newGitea(r Repo, token string) gitea {
	owner, _, _ := strings.Cut(r.Path, "/")
	return gitea{gitHub{newClient(r.Site+"/api/v1/repos/"+r.Path, "token", token)}, owner}
}

func (g gitea) Requests(ctx context.Context, q Query) ([]Request, error) {
	return find[pull](ctx, g.client, q, "/pulls", "state=open&limit=50", "state=closed&sort=recentupdate&limit=50")
}

func (g gitea) Comments(ctx context.Context, number int) ([]Comment, error) {
	all, err := pages[remark](ctx, g.client, at("/issues", number)+"/comments")
	if err != nil {
		return nil, err
	}
	path := at("/pulls", number) + "/reviews"
	reviews, err := pages[remark](ctx, g.client, path+"?limit=50")
	if err != nil {
		return nil, err
	}
	for _, review := range reviews {
		if review.State == "PENDING" {
			continue
		}
		onLines, err := pages[remark](ctx, g.client, at(path, review.ID)+"/comments")
		if err != nil {
			return nil, err
		}
		all = append(append(all, review), onLines...)
	}
	return byWriters(comments(all), func(login string) (bool, error) { return g.mayWrite(ctx, login) })
}

// mayWrite has a second way for a token that is no admin's, to which Gitea
// tells nobody's access. Who can be assigned is a writer or in a team of
// readers, so of those only the owner and direct collaborators count.
func (g gitea) mayWrite(ctx context.Context, login string) (bool, error) {
	may, err := g.gitHub.mayWrite(ctx, login)
	if !refused(err, http.StatusForbidden) {
		return may, err
	}
	if strings.EqualFold(login, g.owner) {
		return true, nil
	}
	for _, path := range []string{"/assignees", "/collaborators?limit=50"} {
		listed, err := pages[account](ctx, g.client, path)
		if err != nil || !slices.ContainsFunc(listed, func(a account) bool { return a.Login == login }) {
			return false, err
		}
	}
	return true, nil
}
