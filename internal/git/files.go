package git

import (
	"context"
	"strings"
)

// A Listing is the paths in a work tree, from its top, with slashes. A nested
// repository is one path, and so is a folder that is ignored as a whole.
type Listing struct {
	// Tracked also has the files that were deleted since they were staged.
	Tracked, Untracked, Ignored []string
}

// List lists the work tree. It does not write to the index.
func (r Repo) List(ctx context.Context) (Listing, error) {
	var l Listing
	out, err := r.git(ctx, "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return l, err
	}
	for _, entry := range splitAtNUL(out) {
		if state, name, _ := strings.Cut(entry, " "); state == "?" {
			l.Untracked = append(l.Untracked, name)
		} else {
			l.Tracked = append(l.Tracked, name)
		}
	}
	out, err = r.git(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	l.Ignored = splitAtNUL(out)
	return l, err
}

func splitAtNUL(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

// IsIgnored reports that the repository around a folder ignores it.
func IsIgnored(ctx context.Context, dir string) bool {
	_, err := run(ctx, dir, nil, "check-ignore", "--quiet", ".")
	return err == nil
}

// Init makes a folder an empty repository, without hooks.
func Init(ctx context.Context, dir string) error {
	_, err := run(ctx, dir, nil, "init", "--quiet", "--template=")
	return err
}
