package forgetest

import (
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"
)

func (s *Server) gitHub(mux *http.ServeMux) {
	const repo = " /api/v3/repos/" + Path
	render := func(p *Pull) object {
		o := object{
			"number": p.Number, "html_url": fmt.Sprintf("%s/%s/pull/%d", s.URL, Path, p.Number), "state": p.State,
			"title": p.Title, "body": p.Body, "created_at": p.updated, "updated_at": p.updated, "merged_at": nil,
			"head": object{"ref": p.Branch, "label": "owner:" + p.Branch, "sha": s.tip(p), "repo": map[bool]object{false: {"id": 1}}[p.Fork]},
			"base": object{"ref": p.Into, "repo": object{"id": 1}},
		}
		if p.State == "merged" {
			o["state"], o["merged_at"] = "closed", p.updated
		}
		return o
	}
	invalid := func(w http.ResponseWriter, why string) {
		reply(w, http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"resource": "PullRequest", "code": "custom", "message": why}}})
	}
	mux.HandleFunc("GET"+repo+"/pulls", func(w http.ResponseWriter, r *http.Request) {
		s.list(w, r, r.FormValue("sort") == "updated", func(p *Pull) bool { return (p.State == "open") != (r.FormValue("state") == "closed") }, render)
	})
	mux.HandleFunc("POST"+repo+"/pulls", func(w http.ResponseWriter, r *http.Request) {
		switch f := fields(r); {
		case s.taken(f["head"]):
			invalid(w, "A pull request already exists for owner:"+f["head"]+".")
		case utf8.RuneCountInString(f["body"]) > 65536:
			invalid(w, "body is too long (maximum is 65536 characters)")
		default:
			p := &Pull{State: "open", Title: f["title"], Body: f["body"], Branch: f["head"], Into: f["base"]}
			s.add(p)
			reply(w, http.StatusCreated, render(p))
		}
	})
	mux.Handle("GET"+repo+"/pulls/{n}", s.one(func(w http.ResponseWriter, _ *http.Request, p *Pull) { reply(w, http.StatusOK, render(p)) }))
	mux.Handle("PATCH"+repo+"/pulls/{n}", s.one(func(w http.ResponseWriter, r *http.Request, p *Pull) {
		f := fields(r)
		s.edit(p, f["title"], f["body"], f["state"] == "closed")
		reply(w, http.StatusOK, render(p))
	}))
	for kind, route := range map[string][2]string{"": {"/issues/{n}/comments", "created_at"}, "review": {"/pulls/{n}/reviews", "submitted_at"}, "line": {"/pulls/{n}/comments", "created_at"}} {
		mux.Handle("GET"+repo+route[0], s.one(func(w http.ResponseWriter, r *http.Request, p *Pull) {
			var items []object
			for _, n := range p.Notes {
				if user := (object{"login": n.Author, "type": "User"}); n.Kind == kind {
					if strings.HasSuffix(n.Author, "[bot]") {
						user["type"] = "Bot"
					}
					items = append(items, object{"user": user, "body": n.Text, "author_association": "MEMBER", route[1]: n.at})
				}
			}
			s.page(w, r, items)
		}))
	}
	mux.HandleFunc("GET"+repo+"/collaborators/{user}/permission", func(w http.ResponseWriter, r *http.Request) {
		if has := map[string]string{"owner": "write", "ci[bot]": "write", "reader": "read"}[r.PathValue("user")]; has != "" {
			reply(w, http.StatusOK, object{"permission": has})
		} else {
			reply(w, http.StatusNotFound, object{"message": r.PathValue("user") + " is not a user"})
		}
	})
}

func (s *Server) gitLab(mux *http.ServeMux) {
	project := " /api/v4/projects/" + strings.ReplaceAll(Path, "/", "%2F")
	render := func(p *Pull) object {
		return object{
			"id": 1000 + p.Number, "iid": p.Number, "web_url": fmt.Sprintf("%s/%s/-/merge_requests/%d", s.URL, Path, p.Number),
			"state": strings.Replace(p.State, "open", "opened", 1), "title": p.Title, "description": p.Body, "sha": s.tip(p),
			"source_branch": p.Branch, "target_branch": p.Into, "created_at": p.updated, "updated_at": p.updated,
			"source_project_id": map[bool]int{false: 1, true: 2}[p.Fork], "target_project_id": 1,
		}
	}
	mux.HandleFunc("GET"+project+"/merge_requests", func(w http.ResponseWriter, r *http.Request) {
		s.list(w, r, r.FormValue("order_by") == "updated_at", func(p *Pull) bool { return p.State == "open" || r.FormValue("state") != "opened" }, render)
	})
	mux.HandleFunc("POST"+project+"/merge_requests", func(w http.ResponseWriter, r *http.Request) {
		f := fields(r)
		if s.taken(f["source_branch"]) {
			reply(w, http.StatusConflict, object{"message": []string{"Another open merge request already exists for this source branch"}})
			return
		}
		p := &Pull{State: "open", Title: f["title"], Body: f["description"], Branch: f["source_branch"], Into: f["target_branch"]}
		s.add(p)
		reply(w, http.StatusCreated, render(p))
	})
	mux.Handle("GET"+project+"/merge_requests/{n}", s.one(func(w http.ResponseWriter, _ *http.Request, p *Pull) { reply(w, http.StatusOK, render(p)) }))
	mux.Handle("PUT"+project+"/merge_requests/{n}", s.one(func(w http.ResponseWriter, r *http.Request, p *Pull) {
		f := fields(r)
		s.edit(p, f["title"], f["description"], f["state_event"] == "close")
		reply(w, http.StatusOK, render(p))
	}))
	mux.Handle("GET"+project+"/merge_requests/{n}/notes", s.one(func(w http.ResponseWriter, r *http.Request, p *Pull) {
		var items []object
		for _, n := range p.Notes {
			author := object{"username": n.Author, "id": map[string]int{"owner": 1, "reader": 2}[n.Author]}
			items = append([]object{{"author": author, "body": n.Text, "created_at": n.at, "system": n.Kind == "system", "internal": n.Kind == "internal"}}, items...)
		}
		s.page(w, r, items)
	}))
	mux.HandleFunc("GET"+project+"/members/all/{id}", func(w http.ResponseWriter, r *http.Request) {
		if level := map[string]int{"1": 30, "2": 20}[r.PathValue("id")]; level != 0 {
			reply(w, http.StatusOK, object{"access_level": level})
		} else {
			reply(w, http.StatusNotFound, object{"message": "404 Not found"})
		}
	})
}

func (s *Server) edit(p *Pull, title, body string, closed bool) {
	if p.Title, p.Body = title, body; closed {
		p.State = "closed"
	}
	s.touch(p)
}
