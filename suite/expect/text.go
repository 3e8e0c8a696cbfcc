package expect

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/internal/yamlfile"
)

func (s *Set) addReply(n yamlfile.Node) error {
	m, err := parseMatcher(n, true)
	if err != nil {
		return err
	}
	wanted := "a reply " + m.phrase
	s.Wants = append(s.Wants, "The agent gives "+wanted+".")
	s.finals = append(s.finals, func(r Record, _ []call) string {
		switch reply := replyIn(r.Turns); {
		case reply == "" && !m.match(nil):
			return failure(wanted, "the agent gave none")
		case reply != "" && !m.match(reply):
			return failure(wanted, `the agent said "`+r.brief(reply, 160)+`"`)
		}
		return ""
	})
	return nil
}

// LocalPath cleans the path of a file, and reports whether it lies inside a
// workspace. It gives the same answer on every system.
func LocalPath(name string) (string, bool) {
	clean := path.Clean(strings.ReplaceAll(name, `\`, "/"))
	drive := len(clean) > 1 && clean[1] == ':'
	return clean, fs.ValidPath(clean) && clean != "." && !drive && !strings.HasPrefix(clean, "~/") && !strings.ContainsRune(clean, 0)
}

func (s *Set) addFile(n yamlfile.Node) error {
	name, err := n.Get("file").Text()
	if err != nil {
		return err
	}
	path, ok := LocalPath(name)
	if !ok {
		return n.Get("file").Errorf("%q is not inside the workspace; use a relative path without ..", name)
	}
	content, changed := n.Get("content"), n.Get("changed")
	if !changed.IsZero() {
		err = s.addChanged(path, changed)
	}
	if !content.IsZero() || changed.IsZero() {
		err = errors.Join(err, s.addContent(path, content))
	}
	return err
}

// addContent wants the file to exist, unless its matcher speaks of absence:
// deleting a file is no way to make it "not contain" something.
func (s *Set) addContent(path string, n yamlfile.Node) (err error) {
	m := matcher{func(v any) bool { return v != nil }, "present"}
	if !n.IsZero() {
		if m, err = parseMatcher(n, true); err != nil {
			return err
		}
	}
	mayLack := speaksOfAbsence(n) && m.match(nil)
	wanted := "the file " + path + " " + m.phrase
	s.Wants = append(s.Wants, "The agent leaves "+wanted+".")
	s.finals = append(s.finals, func(r Record, _ []call) string {
		content, err := r.Read(path)
		old, had := r.Initial[path]
		switch missing := errors.Is(err, fs.ErrNotExist); {
		case missing && mayLack, err == nil && m.match(content):
			return ""
		case missing:
			return failure(wanted, "there was no such file")
		case err != nil:
			return failure(wanted, "it was no plain file of a readable size")
		case had && old == content:
			return failure(wanted, "the agent left it as it was")
		}
		return failure(wanted, "the agent wrote something else")
	})
	return nil
}

func speaksOfAbsence(n yamlfile.Node) bool {
	inner := slices.Concat(n.Get("not").List(), n.Get("one_of").List())
	return !n.Get("absent").IsZero() || slices.ContainsFunc(inner, speaksOfAbsence)
}

func (s *Set) addChanged(path string, n yamlfile.Node) error {
	want, err := n.Bool()
	if err != nil || n.IsNull() {
		return n.Want("true or false")
	}
	wanted, happened := "the file "+path+" unchanged", "the agent changed it"
	if want {
		wanted, happened = "the file "+path+" changed", "the agent left it as it was"
	}
	s.Wants = append(s.Wants, "The agent leaves "+wanted+".")
	s.finals = append(s.finals, func(r Record, _ []call) string {
		content, err := r.Read(path)
		old, had := r.Initial[path]
		unchanged := had && err == nil && old == content || !had && errors.Is(err, fs.ErrNotExist)
		if unchanged == want {
			return failure(wanted, happened)
		}
		return ""
	})
	return nil
}
