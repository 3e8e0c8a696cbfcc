package web

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/promptopt/promptopt/store"
)

func TestANightOfFormat1ShowsAllItHad(t *testing.T) {
	team := newTeam(t, "", "greets")
	check(team.Store.PutNight(&store.Night{Started: team.now, Runs: []string{team.measure(2)}, Summary: json.RawMessage(`{
		"n": 1, "summary": "1 red; 1 problem", "commit": "0123456789abcdef", "model": "old-model", "conditions": {"red": 1},
		"evals": [{"id": "greets", "condition": "red", "now": {"pass": 1, "fail": 4, "rate": 0.2}, "tonight": {"pass": 0, "fail": 2, "rate": 0}, "action": "its fix waits"}],
		"request": {"action": "opened", "summary": "Opened it", "branch": "promptopt/greets", "url": "https://forge.example/pulls/7", "targets": ["greets"]},
		"cost": {"trials": 2, "usage": {"input": 50}, "seconds": 125, "uncounted": true}, "problems": ["A problem."], "notes": ["A note."]}`)}))
	check(team.Store.PutRequest(store.Request{Branch: "promptopt/greets", State: store.RequestClosed, Number: 7, URL: "https://forge.example/pulls/7"}))
	both := []string{"Night 1: 1 red; 1 problem", "A problem.", "red greets", "Request #7 ○ closed", "on branch promptopt/greets", "2 trials, 50 tokens", "2 min 5 s", "!stopped"}
	wantText(t, team.Handler(), "/nights", http.StatusOK, both...)
	wantText(t, team.Handler(), "/nights/1", http.StatusOK, append(both, "0123456789ab", "old-model", "its fix waits 0/2 20%", "Opened it", "A note.")...)
	for _, path := range []string{"/nights/0", "/nights/2", "/nights/-1", "/nights/x"} {
		wantText(t, team.Handler(), path, http.StatusNotFound)
	}
}

func TestANightRunsForAsLongAsItsProcess(t *testing.T) {
	team := newTeam(t, "", "greets")
	check(team.Store.PutNight(&store.Night{Started: team.now, Runs: []string{team.measure(2)}, Draft: json.RawMessage(`{"summary": "publishing"}`)}))
	for _, path := range []string{"/nights", "/nights/1"} {
		wantText(t, team.Handler(), path, http.StatusOK, "Night 1: publishing ● running", "2 trials", "!stopped")
	}
	check(team.Store.Close())
	wantText(t, team.Handler(), "/nights", http.StatusOK, "Night 1: stopped while publishing", "run of the suite", "!running")
}
