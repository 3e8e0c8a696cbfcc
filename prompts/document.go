package prompts

import (
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/promptopt/promptopt/internal/yamlfile"
)

// A document is the data in a file: all of it, or its front matter.
type document struct {
	root yamlfile.Node
	// slotAt returns the place in the file of one of its strings, without a name.
	slotAt func(n yamlfile.Node) (slot, bool)
}

func isDataFile(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".yaml", ".yml", ".json", ".toml":
		return true
	}
	return false
}

// formatOf returns the extension that tells what a file holds, as the .json of chat.json.j2.
func formatOf(name string) string {
	if !isDataFile(name) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	if !isDataFile(name) {
		return ""
	}
	return strings.ToLower(path.Ext(name))
}

func readDocument(f file) (document, error) {
	fence, start, end := frontMatter(f.text)
	trimmed := strings.TrimSpace(f.text)
	switch format := formatOf(f.name); {
	case format == ".yaml" || format == ".yml":
		return readYAML(f, len(f.text))
	case format == ".toml":
		return readTOML(f, 0, len(f.text))
	case fence == "---":
		return readYAML(f, end)
	case fence == "+++":
		return readTOML(f, start, end)
	case format == ".json" || strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "["):
		return readJSON(f)
	}
	return document{}, fmt.Errorf("%s: `key` is for YAML, JSON and TOML files and for front matter, and this file has none", f.name)
}

// frontMatter returns the fence of the front matter that a text starts with,
// or "", and the offsets of the lines between the two fences.
func frontMatter(text string) (fence string, start, end int) {
	start = nextLine(text, 0)
	fence = strings.TrimRight(text[:start], " \t\r\n")
	if fence != "---" && fence != "+++" {
		return "", 0, 0
	}
	for end = start; end < len(text); end = nextLine(text, end) {
		if strings.TrimRight(text[end:nextLine(text, end)], " \t\r\n") == fence {
			return fence, start, end
		}
	}
	return "", 0, 0
}

// readYAML reads the file up to end. It reads JSON too.
func readYAML(f file, end int) (document, error) {
	root, err := yamlfile.Parse(f.name, []byte(f.text[:end]))
	starts, eol := lineStarts(f.text), f.eol()
	return document{root, func(n yamlfile.Node) (slot, bool) {
		text, _ := n.Text()
		s, ok := scalarSlot(f.text[:end], offsetOf(f.text, starts, n.Start()), text, eol)
		s.Text = text
		return s, ok
	}}, err
}

// A translation is JSON that is written to stand for data in another notation,
// so that keys are looked up in one kind of tree.
type translation struct {
	json    strings.Builder
	at      yamlfile.Position // counted from 0
	strings map[yamlfile.Position]slot
}

func (t *translation) write(text string) {
	t.json.WriteString(text)
	if i := strings.LastIndexByte(text, '\n'); i >= 0 {
		t.at = yamlfile.Position{Line: t.at.Line + strings.Count(text, "\n")}
		text = text[i+1:]
	}
	t.at.Column += utf8.RuneCountInString(text)
}

func (t *translation) writeString(s slot) {
	if t.strings == nil {
		t.strings = map[yamlfile.Position]slot{}
	}
	t.strings[yamlfile.Position{Line: t.at.Line + 1, Column: t.at.Column + 1}] = s
	t.write(`"` + quoted(s.Text, '"') + `"`)
}

func (t *translation) document(name string) (document, error) {
	root, err := yamlfile.Parse(name, []byte(t.json.String()))
	return document{root, func(n yamlfile.Node) (slot, bool) {
		s, ok := t.strings[n.Start()]
		return s, ok
	}}, err
}
