package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A tree is one repository's share of a checkout: the top, or a submodule.
type tree struct {
	// source is the user's git folder for it. common is the one that has its
	// objects, which differs in a linked work tree.
	source, common string
	// dir is its folder, and path the way there from the checkout's top.
	dir, path string
}

// An entry is a line of an index. Its path has slashes.
type entry struct{ mode, hash, path string }

const (
	linkMode      = "120000"
	submoduleMode = "160000"
)

func (t *tree) gitDir() string { return filepath.Join(t.dir, ".git") }

// git runs in the user's repository, for its objects and filters, but on the
// tree's files and index.
func (t *tree) git(ctx context.Context, args ...string) (string, error) {
	env := append(repositoryEnv(t.source, t.dir), "GIT_INDEX_FILE="+filepath.Join(t.gitDir(), "index"))
	return run(ctx, t.dir, env, slices.Concat([]string{
		"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c", "core.ignoreStat=false",
	}, args)...)
}

// checkOut makes the tree's empty folder a repository that holds a commit.
func (t *tree) checkOut(ctx context.Context, commit string) error {
	out, err := t.git(ctx, "rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return err
	}
	format, common, _ := strings.Cut(out, "\n")
	t.common = common
	own := repositoryEnv(t.gitDir(), t.dir)
	if _, err := run(ctx, t.dir, own, "init", "--quiet", "--template=", "--object-format="+format); err != nil {
		return err
	}
	files := map[string][]byte{"objects/info/alternates": []byte(common + "/objects\n")}
	if shallow, err := os.ReadFile(filepath.Join(common, "shallow")); err == nil {
		files["shallow"] = shallow
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(t.gitDir(), name), content, 0o600); err != nil {
			return err
		}
	}
	if _, err := t.git(ctx, "read-tree", "--reset", "-u", "--no-sparse-checkout", "--no-recurse-submodules", "--end-of-options", commit); err != nil {
		return err
	}
	return t.moveHead(ctx, commit)
}

func (t *tree) moveHead(ctx context.Context, commit string) error {
	_, err := run(ctx, t.dir, []string{"GIT_DIR=" + t.gitDir()}, "update-ref", "--no-deref", "HEAD", commit)
	return err
}

// entries lists the tree's files, or those that pathspecs name.
func (t *tree) entries(ctx context.Context, pathspecs ...string) ([]entry, error) {
	out, err := t.git(ctx, append([]string{"ls-files", "--stage", "-z", "--"}, pathspecs...)...)
	var entries []entry
	for line := range strings.SplitSeq(out, "\x00") {
		if about, path, ok := strings.Cut(line, "\t"); ok {
			fields := strings.Fields(about)
			entries = append(entries, entry{fields[0], fields[1], path})
		}
	}
	return entries, err
}
