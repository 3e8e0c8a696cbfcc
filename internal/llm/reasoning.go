package llm

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// reasoningTags are what a model writes around its reasoning, in lower case.
type reasoningTags struct{ open, close string }

var knownReasoningTags = []reasoningTags{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<reasoning>", "</reasoning>"},
	{"<seed:think>", "</seed:think>"},
	{"[think]", "[/think]"},                                           // Mistral
	{"◁think▷", "◁/think▷"},                                           // Kimi
	{"<|channel>thought", "<channel|>"},                               // Gemma
	{"<|channel|>analysis<|message|>", "<|channel|>final<|message|>"}, // gpt-oss
	{"<|start_thinking|>", "<|end_thinking|>"},                        // Cohere
	{"<|begin_of_thought|>", "<|end_of_thought|>"},                    // OpenThinker
}

// WithoutReasoning returns a model's whole text, less the reasoning that its
// server left in it. That is a block at the start, whose opening tag the chat
// template may have written and whose closing tag may never come, and any later
// block in the same tags. A tag in a sentence or in code is part of the reply.
func WithoutReasoning(text string) string {
	if !strings.ContainsAny(text, "<[◁") {
		return text
	}
	tags, found := leadingTags(lowerASCII(text))
	if !found {
		return text
	}
	var reply strings.Builder
	for lower := lowerASCII(text); ; {
		end := tags.end(lower)
		text, lower = text[end:], lower[end:]
		next := indexTag(lower, tags.open)
		if next < 0 {
			reply.WriteString(text)
			// Another kind of tags may follow, as when a prompt asks a reasoning model for <thinking>.
			return withoutOtherReasoning(strings.TrimSpace(reply.String()))
		}
		reply.WriteString(text[:next])
		text, lower = text[next:], lower[next:]
	}
}

func withoutOtherReasoning(text string) string {
	if _, opens := openingTags(lowerASCII(text)); opens {
		return WithoutReasoning(text)
	}
	return text
}

func openingTags(text string) (reasoningTags, bool) {
	text = strings.TrimSpace(text)
	for _, tags := range knownReasoningTags {
		if strings.HasPrefix(text, tags.open) {
			return tags, true
		}
	}
	return reasoningTags{}, false
}

// leadingTags finds the tags of the reasoning that text starts in, if it does.
func leadingTags(text string) (reasoningTags, bool) {
	if tags, opens := openingTags(text); opens {
		return tags, true
	}
	for _, tags := range knownReasoningTags {
		end := indexTag(text, tags.close)
		if end >= 0 && !tags.openAt(text[:end]) {
			return tags, true
		}
	}
	return reasoningTags{}, false
}

// openAt reports whether a closing tag after before would end an example that
// the reply itself opened. An opening tag that is merely named opens nothing.
func (t reasoningTags) openAt(before string) bool {
	i := strings.LastIndex(before, t.open)
	if i < 0 {
		return false
	}
	named := isMention(before[:i], before[i+len(t.open):])
	return !named || !strings.HasSuffix(before, "\n")
}

// end returns the offset after the reasoning that text starts in.
func (t reasoningTags) end(text string) int {
	i := indexTag(text, t.close)
	if i < 0 {
		i = strings.Index(text, t.close)
	}
	if i < 0 {
		return len(text)
	}
	return i + len(t.close)
}

// indexTag returns the offset of the first tag that is no mention, or -1.
func indexTag(text, tag string) int {
	fences := 0
	for from := 0; ; {
		i := strings.Index(text[from:], tag)
		if i < 0 {
			return -1
		}
		i += from
		fences += strings.Count(text[from:i], "```")
		from = i + len(tag)
		if fences%2 == 0 && !isMention(text[:i], text[from:]) {
			return i
		}
	}
}

// isMention reports whether a tag between two texts is quoted, or stands as a
// word of a sentence. One that a model emits as a token ends a line, follows a
// whole sentence, or is joined to the word before it.
func isMention(before, after string) bool {
	const quotes = "`\"'“”‘’「」«»()*"
	previous, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	if strings.ContainsRune(quotes, previous) && strings.ContainsRune(quotes, next) {
		return true
	}
	endsLine := strings.HasPrefix(strings.TrimLeft(after, " \t\r"), "\n") && strings.TrimSpace(after) != ""
	words := strings.TrimRight(before, " \t")
	last, _ := utf8.DecodeLastRuneInString(words)
	if endsLine || words == "" || last == '\n' || unicode.Is(unicode.Sentence_Terminal, last) {
		return false
	}
	unspaced := unicode.In(last, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
	return words != before || unspaced || strings.ContainsRune(".,;:。、，", next)
}

// lowerASCII keeps every offset, which strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return string(lower)
}
