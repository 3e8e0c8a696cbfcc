// Package starter writes a project's first config, for the prompt and the tests that it finds.
package starter

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/project"
)

//go:embed files
var examples embed.FS

const starterConfig = `prompt: %s
evals: %s
agent:
  model: %s
  %s
  # api_key_env: MY_API_KEY   # OPENAI_API_KEY goes only to OpenAI or OPENAI_BASE_URL
# rewriter:                   # writes the edits; by default, the agent's model
#   model: a-stronger-model
`

// Options say what init should not have to guess.
type Options struct {
	// Model is the agent's or, with a suite, the rewriter's. BaseURL may be empty.
	Model, BaseURL string
	// Prompt, if set, is the file that holds it.
	Prompt string
	// Examples asks for first evals even if the project has tests.
	Examples bool
}

// A Result is what was written.
type Result struct {
	Wrote  []string
	Prompt string
	// Runner is that of the suite which the config names, if any. Note then says what is left to do.
	Runner string
	Note   string
}

// A folder is the one that is set up.
type folder string

func (f folder) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(string(f), name)
}

type newFile struct {
	name    string
	content []byte
}

// Write sets a project up in dir. It never overwrites a file, and leaves none after an error.
func Write(dir string, o Options) (r Result, err error) {
	f := folder(dir)
	for _, name := range []string{configs.FileName, "promptopt.yml"} {
		if f.exists(name) {
			return r, badinput.Errorf("%s exists already, and init never overwrites; `promptopt doctor` checks it", f.path(name))
		}
	}
	var tests foundSuite
	if !o.Examples {
		tests = f.findSuite()
	}
	if o.Prompt, err = f.choosePrompt(o.Prompt, tests); err != nil {
		return r, err
	}
	var files []newFile
	if tests.runner == "" {
		files, r.Prompt = f.starterFiles(o)
	} else {
		files = []newFile{f.suiteConfig(tests, o)}
		r = Result{Prompt: o.Prompt, Runner: tests.runner, Note: tests.note()}
	}
	for _, file := range files {
		r.Wrote = append(r.Wrote, file.name)
	}
	return r, badinput.Mark(f.create(files))
}

// starterFiles returns the files to write, and the one that holds the prompt.
func (f folder) starterFiles(o Options) ([]newFile, string) {
	starterFile := func(name string) newFile {
		content, _ := examples.ReadFile("files/" + filepath.Base(name)) // embedded
		return newFile{name, content}
	}
	evals := "evals"
	if f.exists(evals) {
		evals = "promptopt-evals" // what is there may be another tool's
	}
	files := []newFile{starterFile(evals + "/first.yaml")}
	if o.Prompt == "" {
		o.Prompt = promptNames[0]
		files = append(files, starterFile(o.Prompt))
	}
	address := "# base_url: http://127.0.0.1:11434/v1   # by default OPENAI_BASE_URL, then OpenAI"
	if o.BaseURL != "" {
		address = "base_url: " + scalar(o.BaseURL)
	}
	config := fmt.Appendf(nil, starterConfig, f.promptSetting(o.Prompt), evals, scalar(o.Model), address)
	return append([]newFile{{configs.FileName, config}}, files...), o.Prompt
}

// scalar quotes a value unless YAML is sure to read it as it stands.
func scalar(value string) string {
	if words.Shell(value) != value || strings.ContainsAny(value[:1], "-@:") || strings.HasSuffix(value, ":") {
		return strconv.Quote(value)
	}
	return value
}

func (f folder) exists(name string) bool {
	_, err := os.Lstat(f.path(name))
	return err == nil
}

// create leaves no file behind unless all were written and the config and its prompt load.
func (f folder) create(files []newFile) (err error) {
	for _, next := range files {
		path := f.path(next.name)
		if dir := filepath.Dir(path); !f.exists(filepath.Dir(next.name)) {
			if err := os.MkdirAll(dir, 0o777); err != nil {
				return err
			}
			defer removeOnError(dir, &err)
		}
		file, openErr := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if openErr != nil {
			return openErr
		}
		defer removeOnError(path, &err)
		_, writeErr := file.Write(next.content)
		if err := errors.Join(writeErr, file.Close()); err != nil {
			return err
		}
	}
	cfg, err := configs.Load(f.path(configs.FileName), nil)
	if err != nil {
		return err
	}
	if _, err := project.ReadPrompt(cfg); err != nil {
		return fmt.Errorf("%w\nNothing was written. Run init again on a text file, or on a file with the markers, and it writes `prompt` for you", err)
	}
	return nil
}

func removeOnError(path string, err *error) {
	if *err != nil {
		_ = os.Remove(path) // the first error is the one to report
	}
}
