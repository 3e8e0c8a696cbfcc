package change

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/promptopt/promptopt/suite/native"
	"github.com/promptopt/promptopt/suite/scratch"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/yamlfile"
)

// baseTools are the base's tools, by name.
type baseTools map[string]yamlfile.Node

// MergeTools returns the work tree's agent.tools with the canned results of the
// base's, since those are a part of the test. They are for use in dir, a folder
// of the checkout at root. The files that it names are written there, if they differ from the base's.
func MergeTools(base, work *configs.Config, dir, root string) (yamlfile.Node, error) {
	old := baseTools{}
	for _, item := range base.Agent.Tools.List() {
		file, _, err := toolsFile(base.Dir, item)
		if err != nil {
			return item, err
		}
		native.MapTools(cmp.Or(file, item), func(tool yamlfile.Node) json.RawMessage {
			old[toolName(tool)] = tool
			return nil
		})
	}
	if work.Agent.Tools.IsEmpty() {
		return work.Agent.Tools, nil
	}
	items := []json.RawMessage{}
	for _, item := range work.Agent.Tools.List() {
		file, name, err := toolsFile(work.Dir, item)
		switch {
		case err != nil:
			return item, err
		case file.IsZero():
			items = append(items, old.merge(item))
		case !filepath.IsAbs(name) && bytes.Equal(scratch.HashFile(filepath.Join(base.Dir, name)), scratch.HashFile(filepath.Join(work.Dir, name))):
			items = append(items, item.JSON())
		default:
			if err := writeUnder(root, filepath.Join(dir, name), native.MapTools(file, old.merge)); err != nil || filepath.IsAbs(name) {
				return item, item.Errorf("check needs the tools file %q to be in the repository, and named by a relative path", name)
			}
			items = append(items, item.JSON())
		}
	}
	return yamlfile.Parse("agent.tools", encode(items))
}

// toolsFile reads the file that an item of agent.tools names, if it names one.
func toolsFile(dir string, item yamlfile.Node) (file yamlfile.Node, name string, err error) {
	name, _ = item.Text()
	if !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)) {
		return file, "", nil
	}
	file, err = yamlfile.Read(filepath.Join(dir, name), name)
	return file, name, err
}

func toolName(tool yamlfile.Node) string {
	name, _ := cmp.Or(tool.Get("function").Get("name"), tool.Get("name"), tool).Text()
	return name
}

// merge leaves a tool that the base lacks its own results.
func (b baseTools) merge(n yamlfile.Node) json.RawMessage {
	old, known := b[toolName(n)]
	if !known {
		return n.JSON()
	}
	fields := map[string]json.RawMessage{}
	if pairs, err := n.Pairs(); err != nil {
		fields["name"] = n.JSON()
	} else {
		for _, p := range pairs {
			fields[p.Key] = p.Value.JSON()
		}
	}
	for _, key := range []string{"result", "results"} {
		delete(fields, key)
		if !old.Get(key).IsZero() {
			fields[key] = old.Get(key).JSON()
		}
	}
	return encode(fields)
}

// encode leaves the bytes of each raw message as they are, for they are hashed.
func encode(v any) json.RawMessage {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(v) // raw messages from yamlfile are sound
	return b.Bytes()
}

// writeUnder refuses a path that leaves dir, by a link or otherwise.
func writeUnder(dir, path string, data []byte) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	name, err := filepath.Rel(dir, path)
	return cmp.Or(err, root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, data, 0o600))
}
