package native

import "github.com/promptopt/promptopt/internal/yamlfile"

// Files lists the files that the config's `evals` and `agent.tools` name,
// relative to dir and with forward slashes. Load reports on those that are missing.
func Files(dir string, evals, tools yamlfile.Node) (evalFiles, toolFiles []string) {
	for _, item := range evals.List() {
		paths, _ := findFiles(dir, item)
		for _, path := range paths {
			evalFiles = append(evalFiles, relative(dir, path))
		}
	}
	for _, item := range tools.List() {
		if name, _ := item.Text(); isDataFile(name) {
			toolFiles = append(toolFiles, relative(dir, resolve(dir, name)))
		}
	}
	return evalFiles, toolFiles
}
