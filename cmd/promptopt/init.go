package main

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/review"
)

//go:embed starter
var starter embed.FS

const starterConfig = `prompt: %s
evals: %s
agent:
  model: %s
  %s
  # api_key_env: MY_API_KEY   # OPENAI_API_KEY goes only to OpenAI or OPENAI_BASE_URL
# rewriter:                   # writes the edits; by default, the agent's model
#   model: a-stronger-model
`

// initOptions are the flags of init.
type initOptions struct {
	model, baseURL, prompt string
	starter                bool
}

func (a *app) initCommand() *cobra.Command {
	var o initOptions
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a config and first evals",
		Long: `Writes promptopt.yaml for the prompt and the tests that the project has. One
without tests also gets two evals and, if it has none, a prompt. It never
overwrites a file.`,
		Example:           "  promptopt init\n  promptopt init --prompt agent.py\n  promptopt init --model qwen3 --base-url http://127.0.0.1:11434/v1",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(*cobra.Command, []string) error { return a.initialise(o) },
	}
	cmd.Flags().StringVar(&o.model, "model", "gpt-4.1-mini", "the `NAME` of the agent's model or, with a suite, the rewriter's")
	cmd.Flags().StringVar(&o.baseURL, "base-url", "", "the `URL` that serves it (default: OPENAI_BASE_URL, then OpenAI)")
	cmd.Flags().StringVar(&o.prompt, "prompt", "", "the `FILE` that holds your prompt")
	cmd.Flags().BoolVar(&o.starter, "starter", false, "write first evals even if the project has tests")
	return cmd
}

type newFile struct {
	name    string
	content []byte
}

func (a *app) initialise(o initOptions) (err error) {
	for _, name := range []string{configs.FileName, "promptopt.yml"} {
		if a.exists(name) {
			return badinput.Errorf("%s exists already, and init never overwrites; `promptopt doctor` checks it", a.path(name))
		}
	}
	var tests foundSuite
	if !o.starter {
		tests = a.findSuite()
	}
	if o.prompt, err = a.choosePrompt(o.prompt, tests); err != nil {
		return err
	}
	var files []newFile
	uses := "on " + o.model
	if tests.runner == "" {
		files, o.prompt = a.starterFiles(o)
	} else {
		files, uses = []newFile{a.suiteConfig(tests, o)}, "and your "+tests.runner+" suite"
	}
	if err := a.create(files); err != nil {
		return badinput.Mark(err)
	}
	if tests.runner != "" {
		a.err.Note(tests.note())
	}
	var names []string
	for _, f := range files {
		names = append(names, f.name)
	}
	next := []review.Step{a.step("Check the set-up", "doctor"), a.step("Measure the evals", "run")}
	return a.print(map[string]any{"wrote": names, "prompt": o.prompt, "next": next}, func() {
		a.out.Done(fmt.Sprintf("Wrote %s, for the prompt in %s %s", strings.Join(names, ", "), o.prompt, uses), next)
	})
}

// starterFiles returns the files to write, and the one that holds the prompt.
func (a *app) starterFiles(o initOptions) ([]newFile, string) {
	starterFile := func(name string) newFile {
		content, _ := starter.ReadFile("starter/" + filepath.Base(name)) // embedded
		return newFile{name, content}
	}
	evals := "evals"
	if a.exists(evals) {
		evals = "promptopt-evals" // what is there may be another tool's
	}
	files := []newFile{starterFile(evals + "/first.yaml")}
	if o.prompt == "" {
		o.prompt = promptNames[0]
		files = append(files, starterFile(o.prompt))
	}
	address := "# base_url: http://127.0.0.1:11434/v1   # by default OPENAI_BASE_URL, then OpenAI"
	if o.baseURL != "" {
		address = "base_url: " + scalar(o.baseURL)
	}
	config := fmt.Appendf(nil, starterConfig, a.promptSetting(o.prompt), evals, scalar(o.model), address)
	return append([]newFile{{configs.FileName, config}}, files...), o.prompt
}

// scalar quotes a value unless YAML is sure to read it as it stands.
func scalar(value string) string {
	if quote(value) != value || strings.ContainsAny(value[:1], "-@:") || strings.HasSuffix(value, ":") {
		return strconv.Quote(value)
	}
	return value
}

func (a *app) exists(name string) bool {
	_, err := os.Lstat(a.path(name))
	return err == nil
}

// create leaves no file behind unless all were written and the config and its prompt load.
func (a *app) create(files []newFile) (err error) {
	for _, f := range files {
		path := a.path(f.name)
		if dir := filepath.Dir(path); !a.exists(filepath.Dir(f.name)) {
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
		_, writeErr := file.Write(f.content)
		if err := errors.Join(writeErr, file.Close()); err != nil {
			return err
		}
	}
	cfg, err := a.loadConfig(a.path(configs.FileName))
	if err != nil {
		return err
	}
	if _, err := newProject(cfg, nil).prompt(); err != nil {
		return fmt.Errorf("%w\nNothing was written. Run init again on a text file, or on a file with the markers, and it writes `prompt` for you", err)
	}
	return nil
}

func removeOnError(path string, err *error) {
	if *err != nil {
		_ = os.Remove(path) // the first error is the one to report
	}
}
