package store

import (
	"fmt"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/prompts"
)

type versionRecord struct {
	Parts []partRecord `json:"parts"`
}

// A partRecord holds bytes because JSON would replace invalid UTF-8 in a
// string, and the version would then fail its hash.
type partRecord struct {
	Name []byte `json:"name"`
	Text []byte `json:"text"`
}

// Version returns the text that a change ends in, with that change's facts. A
// version's own id names the first change that reached it.
func (s *Store) Version(id string) (optimizer.Node, error) {
	n, err := query(s, func(t tx) optimizer.Node { return t.node(t.findChange(id)) })
	n.Version = n.In(s.Locator)
	return n, err
}

func (t tx) node(c changeRecord) optimizer.Node {
	return optimizer.Node{Version: t.text(c.To), Parent: c.From, Why: c.Why, Target: c.Target, Run: c.Run, At: c.At}
}

func (t tx) versionID(prefix string) string { return t.findChange(prefix).To }

// addText stores a version unless it is known.
func (t tx) addText(v prompts.Version) {
	if prompts.New(v.Parts...).ID != v.ID {
		check(fmt.Errorf("cannot store version %q: that is not the hash of its text", v.ID))
	}
	if t.get(versions, []byte(v.ID)) == nil {
		t.putText(v)
	}
}

func (t tx) putText(v prompts.Version) {
	parts := each(v.Parts, func(p prompts.Part) partRecord { return partRecord{[]byte(p.Name), []byte(p.Text)} })
	t.put(versions, []byte(v.ID), deflate(toJSON(versionRecord{parts})))
}

// text returns a version that another record names.
func (t tx) text(id string) prompts.Version {
	content := t.get(versions, []byte(id))
	if content == nil {
		panic(damage(fmt.Sprintf("version %s is missing", id)))
	}
	v := prompts.New(each(fromJSON[versionRecord](inflate(content)).Parts, func(p partRecord) prompts.Part {
		return prompts.Part{Name: string(p.Name), Text: string(p.Text)}
	})...)
	if v.ID != id {
		panic(damage(fmt.Sprintf("the text of version %s does not match its hash", id)))
	}
	return v
}
