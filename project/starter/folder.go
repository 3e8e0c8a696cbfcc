package starter

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/promptopt/promptopt/suite/scratch"
)

// A folder is the one that is set up.
type folder struct {
	dir string
	// files are those below it that git does not ignore, with forward slashes.
	files []string
}

func openFolder(ctx context.Context, dir string) (folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return folder{}, err
	}
	tree, err := scratch.Open(ctx, dir)
	if err != nil {
		return folder{}, err
	}
	f := folder{dir: dir}
	for _, file := range tree.Files {
		if name, err := filepath.Rel(tree.Dir, file); err == nil && filepath.IsLocal(name) && f.isFile(name) {
			f.files = append(f.files, filepath.ToSlash(name))
		}
	}
	return f, nil
}

func (f folder) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(f.dir, name)
}

func (f folder) exists(name string) bool {
	_, err := os.Lstat(f.path(name))
	return err == nil
}

// isFile leaves out links, and files too large to be written by hand.
func (f folder) isFile(name string) bool {
	info, err := os.Lstat(f.path(name))
	return err == nil && info.Mode().IsRegular() && info.Size() <= 1<<20
}

// read returns "" for a file that is missing or cannot be read.
func (f folder) read(name string) string {
	data, _ := os.ReadFile(f.path(name))
	return string(data)
}

var paths = sync.OnceValue(func() (p struct{ foreign, built, test, recorded, doc, prompt *regexp.Regexp }) {
	p.foreign = regexp.MustCompile(`(?i)(^|/)(node_modules|vendor|\.?venv|site-packages|dist|__pycache__|\.next|\.git|\.promptopt)/|` +
		`[.-](min|bundle)\.js$|\.d\.ts$|\.(map|lock|log)$|-lock\.\w+$`)
	p.built = regexp.MustCompile(`(^|/)(build|bundle|out|target|coverage)/`)
	p.test = regexp.MustCompile(`(?i)(^|/)(tests?|__tests__|specs?|e2e|evals?|evaluations?|integration[-_]tests?)/|` +
		`(^|/)(conftest|tests?|evals?|(tests?|evals?)[_-][^/]*|[^/]*[_.-](tests?|spec|evals?))\.\w+$`)
	p.recorded = regexp.MustCompile(`(?i)snapshot|\.(snap|ambr|golden)$|(^|[/_.-])(golden|expected|fixtures?|cassettes?|recordings?|testdata|mocks?)[/_.-]|` +
		`(^|[/_.-])(logs?|results?|traces?)[/_.-](.*\.)?(json|txt|md|ya?ml)$`)
	p.doc = regexp.MustCompile(`(?i)(^|/)(docs?|documentation|website)/|(^|/)(readme|changelog|contributing)[^/]*$`)
	p.prompt = regexp.MustCompile(`(?i:prompt|instruction|system|template|persona)|\b(AGENTS|CLAUDE|GEMINI|SKILL)\.md`)
	return p
})

// isForeign reports what was installed or built. Below src, a folder named build is source too.
func isForeign(name string) bool {
	above, _, _ := strings.Cut(name, "src/")
	return paths().foreign.MatchString(name) || paths().built.MatchString(above)
}

func isTest(name string) bool { return paths().test.MatchString(name) }

func isCode(name string) bool {
	return slices.Contains(strings.Fields(".py .js .mjs .cjs .jsx .ts .mts .cts .tsx .go"), path.Ext(name))
}
