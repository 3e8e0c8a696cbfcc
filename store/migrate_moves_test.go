package store

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/promptopt/promptopt/optimizer"
)

// format1 is a store as the first format had it, after a fix that adds the line "x" was
// merged. Each event is a day's, and names the lines of the text that it read:
// "log" and "run" read the user's files, "night" the base branch, and "sync" is a
// night that learns of the merge first.
func format1(t *testing.T, events string) *Store {
	s, a, x := newStore(t), version("a"), version("a\nx")
	fix := accepted(1, ":x", a, x)
	ok(t, s.PutRequest(Request{Branch: "b", State: RequestMerged, Push: Push{Fixes: []RequestFix{{Version: x.ID}}}}))
	ok(t, s.update(func(t tx) {
		var head string
		add := func(text, target string, at time.Time) string {
			id := version(text).ID
			if t.get(versions, []byte(id)) == nil {
				t.put(versions, []byte(id), deflate(toJSON(map[string]any{
					"parts": []partRecord{{[]byte("system.md"), []byte(text)}}, "parent": head, "target": target, "at": at,
				})))
				t.put(arrivals, t.next(arrivals), []byte(id))
			}
			return id
		}
		observe := func(text string, at time.Time) {
			if id := add(text, "", at); id != head {
				head = id
				t.put(bucket(moves), t.next(bucket(moves)), toJSON(map[string]any{"version": id, "at": at}))
			}
		}
		observe(a.Text(), day(0))
		add(x.Text(), ":x", day(1))
		t.putRun(fix.Run)
		t.put(attempts, t.runKey(fix.Run.ID).number(1), packAttempt(fix.Attempts[0]))
		for i, event := range strings.Split(events, ", ") {
			kind, letters, _ := strings.Cut(event, " ")
			text := strings.Join(strings.Split(letters, ""), "\n")
			r := ended(2+i, optimizer.KindRun, version(text))
			if kind == "sync" {
				observe(x.Text(), r.Started.Add(-time.Second))
			}
			observe(text, r.Started)
			if kind != "log" {
				t.putRun(r)
			}
			if kind == "night" || kind == "sync" {
				nights.add(t, nightRecord{Started: r.Started.Add(-time.Minute), Runs: []string{r.ID}, Summary: json.RawMessage(`{"commit":"c0ffee"}`)})
			}
		}
		check(t.bolt.DeleteBucket([]byte(changes)))
		t.put(meta, []byte("format"), []byte("1"))
	}))
	return s
}

func TestMigrationTellsTheBaseBranchFromTheFiles(t *testing.T) {
	for events, want := range map[string][2]string{
		"sync ax, log a, night ax, run a, night ax": {"a", "a ax"},
		"sync ax, log a, night ax, run ax":          {"a ax", "a ax"},
		"sync axb, log a, night axb, log a":         {"a", "a ax axb"},
		"sync ax, run ax, log a, night ax":          {"a ax a", "a ax"},
		"sync ax, log a, night a":                   {"a ax a", "a ax a"},
		"sync ax, log axh":                          {"a ax axh", "a ax"},
		"sync ax, log ah, night axb":                {"a ah", "a ax axb"},
		"log ax, log a, log ax":                     {"a ax a ax", "a ax a ax"},
	} {
		s := format1(t, events)
		var got [2]string
		for i, place := range []*Store{s, s.OnBase()} {
			texts := each(must(place.Lineage()).Moves, func(m Move) string { return must(s.Version(m.Version)).Text() })
			got[i] = strings.ReplaceAll(strings.Join(texts, " "), "\n", "")
		}
		equal(t, events, got, want)
	}
}
