package command

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/suite/scratch"

	"github.com/bmatcuk/doublestar/v4"
)

// fingerprint hashes all but the prompt that decides a suite's trials.
func (w *CopyPool) fingerprint(s Settings) (string, error) {
	code, err := w.code(s)
	if err != nil {
		return "", err
	}
	var copied [][]byte // such as a .env that names the model
	for _, name := range s.Copy {
		copied = append(copied, scratch.HashFile(filepath.Join(cmp.Or(w.Home, filepath.Dir(w.Config)), name)))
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

// code hashes the project's files that match a suite's inputs, or all of them,
// less the config, the prompt's text and the files that the suite itself writes.
func (w *CopyPool) code(s Settings) (string, error) {
	surroundings, err := w.source.Surroundings(filepath.Join(w.tree.Root, w.tree.Dir))
	if err != nil {
		return "", err
	}
	unused := slices.Clone(s.Inputs)
	hash := w.tree.Hash(surroundings, func(name string) bool {
		holds := func(glob string) bool {
			glob = filepath.ToSlash(filepath.Clean(glob))
			return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
		}
		written := func(glob string) bool {
			return doublestar.MatchUnvalidated(filepath.ToSlash(filepath.Join(s.Dir, glob)), name)
		}
		if name == filepath.Base(w.Config) || len(s.Inputs) > 0 && !slices.ContainsFunc(s.Inputs, holds) {
			return false
		}
		unused = slices.DeleteFunc(unused, holds)
		return !slices.ContainsFunc(s.Logs, written) && !written(s.Report)
	})
	if len(unused) > 0 {
		return "", fmt.Errorf("%q under `inputs` matches no file", unused[0])
	}
	return hash, nil
}
