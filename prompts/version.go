// Package prompts holds the editable text: its versions, the edits that lead
// from one to the next, their diffs, and the files that they live in.
package prompts

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// A Part is one editable stretch of text, as the model reads it: lines end in
// "\n", and nothing is escaped.
type Part struct {
	// Name says where the text lives. It starts with the file's path, relative
	// to the config and with forward slashes.
	Name string `json:"name"`
	Text string `json:"text"`
}

// A Version is one exact prompt. It is a value: nothing changes its parts.
type Version struct {
	// ID is the first 12 hex digits of a SHA-256 over the parts.
	ID    string `json:"id"`
	Parts []Part `json:"parts"`
	// locator is set by In. It is no part of the version's identity, and is never stored.
	locator *Locator
}

// New returns the version that has these parts, in this order.
func New(parts ...Part) Version {
	h := sha256.New()
	for _, p := range parts {
		_, _ = fmt.Fprintf(h, "%d:%s%d:%s", len(p.Name), p.Name, len(p.Text), p.Text)
	}
	return Version{ID: hex.EncodeToString(h.Sum(nil)[:6]), Parts: slices.Clone(parts)}
}

// Text is the whole prompt: the parts in order, a blank line apart.
func (v Version) Text() string {
	if len(v.Parts) == 1 {
		return v.Parts[0].Text
	}
	texts := make([]string, len(v.Parts))
	for i, p := range v.Parts {
		texts[i] = strings.TrimRight(p.Text, "\n")
	}
	return strings.Join(texts, "\n\n")
}
