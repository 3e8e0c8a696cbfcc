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

// promptNames are the files that are taken for an existing prompt, likeliest first.
var promptNames = []string{
	"system.md", "system.txt", "system_prompt.md", "system_prompt.txt", "system-prompt.md", "system-prompt.txt", "prompt.md", "prompt.txt",
	"prompts/system.md", "prompts/system.txt", "prompts/system_prompt.md", "prompts/system_prompt.txt",
}

func (a *app) initCommand() *cobra.Command {
	var model, baseURL, prompt string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a config and first evals",
		Long: `Writes promptopt.yaml, two evals and, unless there is an obvious one such as
system.md or prompt.txt, a prompt. It never overwrites a file.`,
		Example:           "  promptopt init\n  promptopt init --model qwen3 --base-url http://127.0.0.1:11434/v1",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(*cobra.Command, []string) error { return a.initialise(model, baseURL, prompt) },
	}
	cmd.Flags().StringVar(&model, "model", "gpt-4.1-mini", "the `NAME` of the agent's model")
	cmd.Flags().StringVar(&baseURL, "base-url", "", "the `URL` that serves it (default: OPENAI_BASE_URL, then OpenAI)")
	cmd.Flags().StringVar(&prompt, "prompt", "", "the `FILE` that holds your prompt")
	return cmd
}

type newFile struct {
	name    string
	content []byte
}

func (a *app) initialise(model, baseURL, prompt string) error {
	for _, name := range []string{configs.FileName, "promptopt.yml"} {
		if a.exists(name) {
			return badInputf("%s exists already, and init never overwrites; `promptopt doctor` checks it", a.path(name))
		}
	}
	if prompt != "" && !a.exists(prompt) {
		return badInputf("--prompt: %s does not exist", a.path(prompt))
	}
	files, prompt := a.starterFiles(model, baseURL, prompt)
	files, note := a.withSuite(files, model, baseURL, prompt)
	if err := a.create(files); err != nil {
		return badInput(err)
	}
	if note != "" {
		a.err.Note(note)
	}
	var names []string
	for _, f := range files {
		names = append(names, f.name)
	}
	next := []review.Step{a.step("Check the model", "doctor"), a.step("Measure the evals", "run")}
	return a.print(map[string]any{"wrote": names, "prompt": prompt, "next": next}, func() {
		a.out.Done(fmt.Sprintf("Wrote %s, for the prompt in %s on %s", strings.Join(names, ", "), prompt, model), next)
	})
}

// starterFiles returns the files to write, and the one that holds the prompt.
func (a *app) starterFiles(model, baseURL, prompt string) ([]newFile, string) {
	starterFile := func(name string) newFile {
		content, _ := starter.ReadFile("starter/" + filepath.Base(name)) // embedded
		return newFile{name, content}
	}
	evals := "evals"
	if a.exists(evals) {
		evals = "promptopt-evals" // what is there may be another tool's
	}
	files := []newFile{starterFile(evals + "/first.yaml")}
	for _, name := range promptNames {
		if prompt == "" && a.exists(name) {
			prompt = name
		}
	}
	if prompt == "" {
		prompt = promptNames[0]
		files = append(files, starterFile(prompt))
	}
	address := "# base_url: http://127.0.0.1:11434/v1   # by default OPENAI_BASE_URL, then OpenAI"
	if baseURL != "" {
		address = "base_url: " + scalar(baseURL)
	}
	config := fmt.Appendf(nil, starterConfig, scalar(filepath.ToSlash(prompt)), evals, scalar(model), address)
	return append([]newFile{{configs.FileName, config}}, files...), prompt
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

// create leaves no file behind unless all were written and the config loads.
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
	_, err = a.loadConfig(a.path(configs.FileName))
	return err
}

func removeOnError(path string, err *error) {
	if *err != nil {
		_ = os.Remove(path) // the first error is the one to report
	}
}
