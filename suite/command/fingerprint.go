package command

import (
	"bytes"
	"cmp"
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
)

// fingerprint hashes all but the prompt that decides a suite's trials.
func (w *Workshop) fingerprint(s Settings) (string, error) {
	code, err := w.code(s.Inputs)
	if err != nil {
		return "", err
	}
	var copied [][]byte // such as a .env that names the model
	for _, name := range s.Copy {
		copied = append(copied, hashFile(filepath.Join(cmp.Or(w.Home, filepath.Dir(w.Config)), name)))
	}
	return digest(code, copied, s, w.Hooks, modelVariables()), nil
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

// code hashes the project's files that match one of the globs, or all of them,
// less the config and the prompt's text.
func (w *Workshop) code(globs []string) (string, error) {
	dir := filepath.Join(w.tree.Root, w.tree.Dir)
	surroundings, err := w.source.Surroundings(dir)
	if err != nil {
		return "", err
	}
	promptFiles := map[string][]byte{}
	for name, text := range surroundings {
		promptFiles[resolve(filepath.Join(dir, name))] = hashText(strings.NewReader(text))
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
		hash, holdsPrompt := promptFiles[resolve(path)]
		if !holdsPrompt {
			hash = hashFile(path)
		}
		fmt.Fprintf(sum, "%q %x\n", relative, hash)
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

// hashFile gives nil for what is no readable file, such as a link to a folder.
func hashFile(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	return hashText(f)
}

// hashText gives a CRLF checkout the same hash.
func hashText(r io.Reader) []byte {
	sum := sha256.New()
	head, _ := io.ReadAll(io.LimitReader(r, 4<<20))
	sum.Write(bytes.ReplaceAll(head, []byte("\r\n"), []byte("\n")))
	_, _ = io.Copy(sum, r)
	return sum.Sum(nil)
}
