package project

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite/external"
)

// checkNoCredential refuses a prompt that holds a credential. A prompt is
// stored, sent to the rewriter and published exactly, so it cannot be redacted.
func (f *folder) checkNoCredential(v prompts.Version) error {
	credentials := f.knownSecrets().Credentials()
	for _, part := range v.Parts {
		if found := credentials.Find(part.Text); len(found) > 0 {
			return fmt.Errorf("%s: the prompt holds a credential (%s), which would be stored, sent to the rewriter and shown in pull requests; "+
				"put a placeholder there that your program fills in, or, if it is made up, write EXAMPLE in it",
				f.placeOf(part, part.Text[found[0].Start:found[0].End]), found[0].Name)
		}
	}
	return nil
}

// placeOf returns the file and line of some of a part's text, or the part's
// name if the file spells that text in another way.
func (f *folder) placeOf(part prompts.Part, text string) string {
	file, _, _ := strings.Cut(part.Name, "#")
	content, _ := os.ReadFile(external.Absolute(f.Config.Dir, file))
	firstLine, _, _ := strings.Cut(text, "\n")
	before, _, found := strings.Cut(string(content), firstLine)
	if !found {
		return part.Name
	}
	return fmt.Sprintf("%s:%d", file, 1+strings.Count(before, "\n"))
}

// checkCandidate refuses an edit that adds a credential, or the mark that stands
// for one in a transcript or in the rewriter's own reply. It words that for the rewriter.
func (f *folder) checkCandidate(v prompts.Version) error {
	saved, err := f.source.Read(f.Config.Dir)
	if err != nil {
		return err
	}
	secrets := f.knownSecrets()
	if len(secrets.Credentials().Find(v.Text())) > 0 || len(secrets.Marks(v.Text())) > len(secrets.Marks(saved.Text())) {
		return errAddsCredential
	}
	return nil
}

var errAddsCredential = errors.New("it adds a credential, or the mark that hides one; state the rule without it")
