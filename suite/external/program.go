package external

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A program is an agent's command, found on this machine.
type program struct {
	// args has absolute paths, since the agent starts in its workspace.
	args []string
	// reads is what a sandbox must show for it to run.
	reads []string
	// digest changes when its files do.
	digest string
}

func findProgram(locate func(string) string, command, reads []string) (program, error) {
	p := program{args: slices.Clone(command)}
	if filepath.Base(command[0]) != command[0] {
		p.args[0] = locate(command[0])
	}
	var err error
	if p.args[0], err = exec.LookPath(p.args[0]); err != nil {
		return p, fmt.Errorf("agent.command cannot be run (%w); start it with a program on PATH, or a path relative to the config", err)
	}
	p.needProgram(p.args[0], 0)
	p.digest = fileDigest(p.args[0])
	for i, arg := range command[1:] {
		if info, err := os.Stat(locate(arg)); err == nil && info.Mode().IsRegular() {
			p.args[i+1] = locate(arg)
			p.needProgram(p.args[i+1], 0)
			p.digest += fileDigest(p.args[i+1])
		}
	}
	for _, path := range reads {
		if _, err := os.Stat(locate(path)); err != nil {
			return p, fmt.Errorf("agent.reads: %w", err)
		}
		p.reads = append(p.reads, locate(path))
	}
	p.reads = outermost(p.reads)
	return p, nil
}

// Absolute resolves a path of the config that is in dir.
func Absolute(dir, path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[2:])
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// needProgram adds what a file is installed with, then the same for the file
// that it links to, or for its interpreter.
func (p *program) needProgram(file string, depth int) {
	const deepest = 16
	if depth > deepest {
		return
	}
	p.reads = append(p.reads, installation(file)...)
	if target, err := os.Readlink(file); err == nil {
		p.needProgram(Absolute(filepath.Dir(file), target), depth+1)
	} else if next, err := exec.LookPath(interpreter(file)); err == nil {
		p.needProgram(next, depth+1)
	}
}

// installation returns the paths that a file is likely to load: its packages,
// its prefix's libraries, or else its neighbours. Hidden neighbours are left
// out, because that is where keys are kept.
func installation(file string) []string {
	dir := filepath.Dir(file)
	if top, _, ok := strings.Cut(file, "/node_modules/"); ok {
		return []string{top + "/node_modules"}
	}
	switch parent := filepath.Dir(dir); {
	case parent == "/" && filepath.Base(dir) == "bin", parent == "/usr":
		return nil // every sandbox has these
	case filepath.Base(dir) == "shims": // of pyenv and similar tools
		return []string{parent}
	case filepath.Base(dir) == "bin":
		return []string{dir, parent + "/lib", parent + "/lib64", parent + "/libexec", parent + "/pyvenv.cfg"}
	}
	if home, _ := os.UserHomeDir(); strings.HasPrefix(home+"/", strings.TrimSuffix(dir, "/")+"/") || dir == filepath.Clean(os.TempDir()) {
		return []string{file}
	}
	paths := []string{file}
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), ".") && (e.IsDir() || e.Type().IsRegular()) {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths
}

// interpreter returns the program that a script's first line names, if any.
func interpreter(file string) string {
	f, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer f.Close()
	line, _ := bufio.NewReader(io.LimitReader(f, 256)).ReadString('\n')
	if line, ok := strings.CutPrefix(line, "#!"); ok {
		for word := range strings.FieldsSeq(line) {
			if filepath.Base(word) != "env" && !strings.HasPrefix(word, "-") {
				return word
			}
		}
	}
	return ""
}

// outermost drops the paths that lie within others.
func outermost(paths []string) []string {
	all := slices.Compact(slices.Sorted(slices.Values(paths)))
	return slices.DeleteFunc(slices.Clone(all), func(path string) bool {
		return slices.ContainsFunc(all, func(other string) bool { return strings.HasPrefix(path, other+"/") })
	})
}

// fileDigest hashes a file's size and start. An npm package's launcher seldom
// changes, so the package's manifest counts too.
func fileDigest(file string) string {
	resolved, _ := filepath.EvalSymlinks(file)
	files := []string{cmp.Or(resolved, file)}
	if strings.Contains(filepath.ToSlash(resolved), "/node_modules/") {
		files = append(files, filepath.Join(resolved, "../../package.json"))
	}
	h := sha256.New()
	for _, name := range files {
		if f, err := os.Open(name); err == nil {
			_, _ = io.CopyN(h, f, 1<<20)
			size, _ := f.Seek(0, io.SeekEnd)
			fmt.Fprint(h, size)
			_ = f.Close()
		}
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:8])
}
