package git

import (
	"slices"
	"strings"
)

// callerVariables tell git which repository, index and objects to use, and how
// to read paths. Git sets them for its hooks, and they hold in any folder, so
// they would send a command in a checkout to the user's repository. They are
// those of `git rev-parse --local-env-vars`, less the settings, and a few more.
var callerVariables = []string{
	"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_CONFIG",
	"GIT_PREFIX", "GIT_INTERNAL_SUPER_PREFIX",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH",
	"GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE",
	"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
}

// withoutCallerVariables gives the environment of our own git commands. It keeps
// the settings, since CI passes credentials for fetch and push that way.
func withoutCallerVariables(env []string) []string {
	return slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(callerVariables, name)
	})
}

// IsPrivateVariable reports that a variable must be kept from a project's own
// code: it leads git to the user's repository, or passes git a setting, which
// may be a credential.
func IsPrivateVariable(name string) bool {
	return slices.Contains(callerVariables, name) || name == "GIT_CONFIG_COUNT" || name == "GIT_CONFIG_PARAMETERS" ||
		strings.HasPrefix(name, "GIT_CONFIG_KEY_") || strings.HasPrefix(name, "GIT_CONFIG_VALUE_")
}

// repositoryEnv names a repository and its work tree.
func repositoryEnv(gitDir, workTree string) []string {
	return []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + workTree}
}
