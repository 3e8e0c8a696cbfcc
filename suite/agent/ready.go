package agent

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/suite/expect"
)

const (
	commandTime = 2 * time.Minute
	// maxCommand is under the kernel's limit on one argument.
	maxCommand = 100_000
	maxListed  = 500
)

// Ready returns the tools that need no schema from the user.
func Ready() []Tool {
	const path = "Path relative to the workspace."
	return []Tool{
		ready("read_file", "Read a file.", readFile, "path", path),
		ready("write_file", "Create a file, or replace all of its content.", writeFile,
			"path", path, "content", "The whole new content."),
		ready("edit_file", "Replace one passage of a file.", editFile,
			"path", path, "old_text", "Exact text that occurs once in the file.", "new_text", "The text to put in its place."),
		ready("delete_file", "Delete a file.", deleteFile, "path", path),
		ready("list_files", "List all files in the workspace.", listFiles),
		ready(expect.RunCommand, "Run a shell command.", runCommand, "command", "The command line."),
		ready(expect.AskUser, "Ask the user a question and wait for the answer.", askUser, "question", "The question."),
	}
}

// ready builds a tool whose parameters, given as pairs of name and
// description, are all required strings. do gets their values in that order.
func ready(name, description string, do func(context.Context, *player, []string) (string, error), params ...string) Tool {
	var names, properties, required []string
	for i := 0; i < len(params); i += 2 {
		names = append(names, params[i])
		properties = append(properties, fmt.Sprintf(`%q:{"type":"string","description":%q}`, params[i], params[i+1]))
		required = append(required, fmt.Sprintf("%q", params[i]))
	}
	schema := fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s]}`,
		strings.Join(properties, ","), strings.Join(required, ","))
	run := func(ctx context.Context, p *player, args map[string]any) (string, error) {
		values := make([]string, len(names))
		for i, name := range names {
			var ok bool
			if values[i], ok = args[name].(string); !ok {
				return "", mistakef("the argument %q is required, as a string", name)
			}
		}
		return do(ctx, p, values)
	}
	return Tool{Tool: llm.Tool{Name: name, Description: description, Parameters: schema}, run: run}
}

// onFile does something to the file that the model named, and words a failure for the model.
func onFile(name string, do func(path string) (string, error)) (string, error) {
	path, err := workspacePath(name)
	if err != nil {
		return "", err
	}
	result, err := do(path)
	return result, explain(path, err)
}

func readFile(_ context.Context, p *player, args []string) (string, error) {
	return onFile(args[0], p.Workspace.Read)
}

func writeFile(_ context.Context, p *player, args []string) (string, error) {
	return onFile(args[0], func(path string) (string, error) {
		return "wrote " + path, p.Workspace.write(path, args[1])
	})
}

func editFile(_ context.Context, p *player, args []string) (string, error) {
	return onFile(args[0], func(path string) (string, error) {
		content, err := p.Workspace.Read(path)
		if err != nil {
			return "", err
		}
		if n := strings.Count(content, args[1]); n != 1 {
			return "", mistakef("old_text must occur once in %s, but occurs %d times", path, n)
		}
		return "edited " + path, p.Workspace.write(path, strings.Replace(content, args[1], args[2], 1))
	})
}

func deleteFile(_ context.Context, p *player, args []string) (string, error) {
	return onFile(args[0], func(path string) (string, error) {
		return "deleted " + path, p.Workspace.files.remove(path)
	})
}

func listFiles(_ context.Context, p *player, _ []string) (string, error) {
	paths := p.Workspace.files.list()
	if len(paths) == 0 {
		return "The workspace is empty.", nil
	}
	if more := len(paths) - maxListed; more > 0 {
		paths = append(paths[:maxListed], fmt.Sprintf("[%d more]", more))
	}
	return strings.Join(paths, "\n"), nil
}

func runCommand(ctx context.Context, p *player, args []string) (string, error) {
	if p.Sandbox == nil {
		return "exit status 0", nil
	}
	if len(args[0]) > maxCommand || strings.ContainsRune(args[0], 0) {
		return "", mistakef("a command has at most %d bytes, and no NUL", maxCommand)
	}
	r, err := p.Sandbox.Run(ctx, p.Workspace.Dir, args[0], min(commandTime, p.TimeLimit-p.spent))
	end := fmt.Sprintf("exit status %d", r.Status)
	if r.TimedOut {
		end = "killed: the command ran out of time"
	}
	if r.Output != "" && !strings.HasSuffix(r.Output, "\n") {
		r.Output += "\n"
	}
	return r.Output + end, err
}

func askUser(_ context.Context, p *player, _ []string) (string, error) {
	if len(p.Answers) == 0 {
		return "The user did not answer.", nil
	}
	return p.answer(), nil
}
