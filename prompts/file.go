package prompts

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const maxFileBytes = 1 << 20

// A file is a file's text, with its line ends as they are on disk.
type file struct {
	name     string
	text     string
	encoding encoding.Encoding
	// parsed is shared by the file's copies, so that its regions cost one parse.
	parsed *tree
}

// code returns the file as source code.
func (f file) code(lang *language) (*scanner, tree) {
	sc := &scanner{language: lang, src: f.text, eol: f.eol()}
	switch {
	case f.parsed == nil:
		return sc, sc.parse()
	case f.parsed.language == nil || f.parsed.src != f.text:
		*f.parsed = sc.parse()
	}
	return sc, *f.parsed
}

func readFile(root, name string) (file, error) {
	data, err := readLimited(locate(root, name))
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return file{}, fmt.Errorf("%s: cannot read the prompt: %w; `prompt` must name files, relative to the config", name, err)
	}
	if len(data) > maxFileBytes {
		return file{}, fmt.Errorf("%s: the file is larger than the limit of %d MiB; check that it is the prompt, or split it", name, maxFileBytes>>20)
	}
	f := file{name: name, encoding: encodingOf(data), parsed: &tree{}}
	f.text, err = f.encoding.NewDecoder().String(string(data))
	if again, _ := f.bytes(); err != nil || !bytes.Equal(again, data) || strings.Contains(f.text, "\x00") {
		return file{}, f.errorf(strings.IndexAny(f.text, "\x00"+string(utf8.RuneError)), "this is not UTF-8 text; save the file as UTF-8, with no NUL bytes")
	}
	return f, nil
}

func locate(root, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(root, filepath.FromSlash(name))
}

func readLimited(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, maxFileBytes+1))
}

// encodingOf names the encoding, which a decoder alone would not tell, so that
// the file can be written back in it.
func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)
	}
	return unicode.UTF8
}

func (f file) bytes() ([]byte, error) { return f.encoding.NewEncoder().Bytes([]byte(f.text)) }

// eol is the line end that most of the file's lines have, and new ones get.
func (f file) eol() string {
	switch lf := strings.Count(f.text, "\n"); {
	case lf == 0 && strings.Contains(f.text, "\r"):
		return "\r"
	case 2*strings.Count(f.text, "\r\n") > lf:
		return "\r\n"
	}
	return "\n"
}

func (f file) errorf(offset int, format string, args ...any) error {
	line := 1 + strings.Count(f.text[:max(offset, 0)], "\n")
	return fmt.Errorf("%s:%d: %s", f.name, line, fmt.Sprintf(format, args...))
}

// lineEnd returns the line end that s starts with, or "".
func lineEnd(s string) string {
	switch {
	case strings.HasPrefix(s, "\r\n"):
		return s[:2]
	case strings.HasPrefix(s, "\n"), strings.HasPrefix(s, "\r"):
		return s[:1]
	}
	return ""
}

func normalize(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}
