package command

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/promptopt/promptopt/internal/yamlfile"
	"github.com/promptopt/promptopt/prompts"
)

// fingerprint hashes all but the prompt that decides a suite's trials.
func (w *Workshop) fingerprint(s Settings) (string, error) {
	code, err := w.Code(s.Inputs)
	if err != nil {
		return "", err
	}
	return digest(code, s, w.Hooks, modelVariables()), nil
}

func digest(values ...any) string {
	data, _ := json.Marshal(values) // plain data
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

// modelVariables are those by which an agent is commonly told its model.
func modelVariables() []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(os.Environ())), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		name = "_" + strings.TrimSuffix(strings.TrimSuffix(name, "_NAME"), "_ID")
		return !strings.HasSuffix(name, "_MODEL") || name == "_PROMPTOPT_REWRITER_MODEL" || name == "_PROMPTOPT_JUDGE_MODEL"
	})
}

// Code hashes the project's files that match one of the globs, or all of them,
// less the config and the prompt's text.
func (w *Workshop) Code(globs []string) (string, error) {
	dir := filepath.Join(w.tree.Root, w.tree.Dir)
	v, err := w.source.Read(dir)
	if err != nil {
		return "", err
	}
	specs := map[string][]prompts.Spec{}
	for _, spec := range w.Prompt {
		path := resolve(filepath.Join(dir, spec.File))
		specs[path] = append(specs[path], spec)
	}
	sum, unused := sha256.New(), slices.Clone(globs)
	for _, name := range w.tree.Files {
		path := filepath.Join(w.tree.Root, name)
		relative, _ := filepath.Rel(dir, path) // both are absolute
		relative = filepath.ToSlash(relative)
		matched := func(glob string) bool {
			glob = filepath.ToSlash(filepath.Clean(glob))
			return doublestar.MatchUnvalidated(glob, relative) || doublestar.MatchUnvalidated(glob+"/**", relative)
		}
		if relative == filepath.Base(w.Config) || len(globs) > 0 && !slices.ContainsFunc(globs, matched) {
			continue
		}
		unused = slices.DeleteFunc(unused, matched)
		fmt.Fprintf(sum, "%q %x\n", relative, hashFile(path, specs[resolve(path)], v))
	}
	if len(unused) > 0 {
		return "", fmt.Errorf("%q under `inputs` matches no file", unused[0])
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// hashFile gives a CRLF checkout the same hash. What is no readable file, such
// as a link to a folder, counts by its name alone.
func hashFile(path string, specs []prompts.Spec, v prompts.Version) []byte {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	sum := sha256.New()
	head, _ := io.ReadAll(io.LimitReader(f, 4<<20))
	sum.Write(bytes.ReplaceAll(withoutPrompt(head, specs, v), []byte("\r\n"), []byte("\n")))
	_, _ = io.Copy(sum, f)
	return sum.Sum(nil)
}

// withoutPrompt returns what a file holds beside the parts of v that specs name.
func withoutPrompt(data []byte, specs []prompts.Spec, v prompts.Version) []byte {
	for _, spec := range specs {
		switch {
		case spec.Region != "":
			data = withoutRegion(data, spec.Region)
		case spec.Key != "":
			node, _ := yamlfile.Parse(spec.File, data) // the source has just read it
			data, _ = json.Marshal(withoutTexts(node.Value(), v))
		default:
			return nil
		}
	}
	return data
}

// withoutRegion drops zero bytes, so that it finds the markers in UTF-16 too.
func withoutRegion(data []byte, name string) (rest []byte) {
	inside := false
	for line := range bytes.Lines(bytes.ReplaceAll(data, []byte{0}, nil)) {
		if bytes.Contains(line, []byte("promptopt:end")) && !bytes.Contains(line, []byte("promptopt:end-keep")) {
			inside = false
		}
		if !inside {
			rest = append(rest, line...)
		}
		if _, after, ok := bytes.Cut(line, []byte("promptopt:begin")); ok {
			words := strings.Fields(strings.NewReplacer("-->", " ", "*/", " ").Replace(string(after)))
			inside = inside || len(words) > 0 && words[0] == name
		}
	}
	return rest
}

func withoutTexts(value any, v prompts.Version) any {
	switch value := value.(type) {
	case string:
		if slices.ContainsFunc(v.Parts, func(p prompts.Part) bool { return p.Text == strings.ReplaceAll(value, "\r\n", "\n") }) {
			return ""
		}
	case []any:
		for i := range value {
			value[i] = withoutTexts(value[i], v)
		}
	case map[string]any:
		for key := range value {
			value[key] = withoutTexts(value[key], v)
		}
	}
	return value
}
