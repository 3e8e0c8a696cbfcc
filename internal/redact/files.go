package redact

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFile is the size in bytes above which a file is taken for data.
const maxFile = 1 << 20

// FromPath returns a Redactor of the secrets in a file, or in the files under a
// folder, installed packages aside. What cannot be read holds none, since no
// program of this user can print it either.
func FromPath(path string) *Redactor {
	var secrets []secret
	root, err := filepath.EvalSymlinks(path)
	if err != nil {
		return newRedactor(nil, false)
	}
	_ = filepath.WalkDir(root, func(file string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case d.IsDir() && installed(file):
			return fs.SkipDir
		case !d.IsDir():
			secrets = append(secrets, secretsInFile(filepath.Base(path)+file[len(root):], readText(file))...)
		}
		return nil
	})
	return newRedactor(secrets, false)
}

func installed(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "pyvenv.cfg"))
	return err == nil || slices.Contains([]string{"node_modules", "site-packages", "__pycache__", ".git"}, filepath.Base(dir))
}

// readText returns "" for all but a small plain file of text. A named pipe would block.
func readText(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return ""
	}
	data, _ := os.ReadFile(path)
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if strings.ContainsRune(text, 0) {
		return ""
	}
	return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
}

// NamesSettings reports whether a word of a path says that it holds settings or secrets.
func NamesSettings(path string) bool {
	return slices.ContainsFunc(wordsOf(path), func(word string) bool {
		return secretWord(word) || slices.Contains([]string{"ENV", "ENVRC", "DOTENV", "VARS", "CONFIG", "SETTINGS", "TOKENS", "AWS", "GCLOUD"}, word)
	})
}

// A fileReader gathers the secrets of one file.
type fileReader struct {
	name string
	// settings is false for what may be data, where "key" and "token" are ordinary fields.
	settings bool
	secrets  []secret
}

// secretsInFile takes the file's path from the folder that was named.
func secretsInFile(path, text string) []secret {
	f := &fileReader{name: filepath.Base(path), settings: NamesSettings(path)}
	// Once it is known, a key is also found in pieces that have no shape.
	for _, m := range findShapes(text, true) {
		f.add(m.Name, strings.ReplaceAll(text[m.Start:m.End], `\n`, "\n"), named)
	}
	switch tree, ok := parse(f.name, text); {
	case ok:
		f.readTree(f.name, tree, false)
	case strings.Contains(f.name, "pgpass"):
		for _, m := range pgPassword().FindAllStringSubmatch(text, -1) {
			f.add(f.name, m[1], password)
		}
	case isOneToken(text):
		stem := strings.TrimSuffix(f.name, filepath.Ext(f.name))
		f.add(f.name, text, max(claimOf(stem), min(settingClaim(stem), settingClaim(f.name))))
	case strings.HasSuffix(f.name, "netrc"):
		for _, m := range netrcPassword().FindAllStringSubmatch(text, -1) {
			f.add(f.name, strings.Trim(m[1], `"`), password)
		}
	default:
		f.readLines(text)
		f.readPairs(text)
	}
	return f.secrets
}

// add makes the name fit to stand in a mark, which may be inside JSON.
func (f *fileReader) add(name, value string, c claim) {
	name = name[skipBack(name, len(name), func(c byte) bool { return isInName(c) || c == '.' }):]
	if name == "" || generated(name) {
		name = "secret"
	}
	f.secrets = append(f.secrets, secretsIn(name, value, c)...)
	for _, s := range pairSecrets(name, value) {
		s.credential = s.credential && (f.settings || generated(s.value)) // data may quote a made-up password
		f.secrets = append(f.secrets, s)
	}
}

// addField takes a value by its name, and by whether that of a mapping around it speaks of secrets.
func (f *fileReader) addField(name, value string, amongSecrets bool) {
	c := fieldClaim(name, value, f.settings || amongSecrets && claimOf(name) == unclaimed)
	if c == ifRandom && amongSecrets && isOneToken(value) && !strings.Contains(value, "://") && randomBytes(value) >= minSurePiece {
		c = named
	}
	f.add(name, value, c)
}

// fieldClaim asks more of a field than of a variable, and most of one that is no setting.
func fieldClaim(name, value string, setting bool) claim {
	c := claimOf(name)
	switch {
	case c == named && hasSuffix(strings.ToUpper(name), "KEY", "KEYS", "AUTH") && isIdentifier(value): // as in sort_key: created_at
		c = unclaimed
	case setting:
		c = settingClaim(name)
	case c == named && !generated(value) && !hasSuffix(strings.ToUpper(name), "SECRET", "PASS"):
		c = unclaimed
	}
	return c
}

func isIdentifier(s string) bool {
	return skip(s, 0, func(c byte) bool { return isAlphanumeric(c) && !isDigit(c) || c == '_' || c == '.' }) == len(s) && !generated(s)
}

// parse returns the mapping or list in a file of JSON, YAML or TOML.
func parse(name, text string) (tree any, ok bool) {
	var err error
	switch ext := strings.ToLower(filepath.Ext(name)); {
	case ext == ".toml":
		err = toml.Unmarshal([]byte(text), &tree)
	case ext == ".yaml" || ext == ".yml":
		var documents []any
		err = yaml.Load([]byte(text), &documents, yaml.WithAllDocuments())
		tree = documents
	case strings.HasPrefix(text, "{") || strings.HasPrefix(text, "["):
		err = json.Unmarshal([]byte(text), &tree)
	default:
		return nil, false
	}
	return tree, err == nil
}

func (f *fileReader) readTree(name string, tree any, amongSecrets bool) {
	switch tree := tree.(type) {
	case []any:
		flag := ""
		for _, item := range tree {
			f.readTree(name, item, amongSecrets)
			arg, _ := item.(string)
			if strings.HasPrefix(flag, "--") && !strings.Contains(flag, "=") && !strings.HasPrefix(arg, "-") { // as in ["--token", "…"]
				f.addField(flag[2:], arg, false)
			}
			flag = arg
		}
	case map[any]any:
		for key, item := range tree {
			f.readTree(name, map[string]any{fmt.Sprint(key): item}, amongSecrets)
		}
	case map[string]any:
		for key, item := range tree {
			if variable, ok := tree["name"].(string); ok && key == "value" { // as Kubernetes lists variables
				key = variable
			}
			f.readTree(key, item, amongSecrets || claimOf(name) >= named)
		}
	case string:
		if m := assignment().FindStringSubmatch(tree); strings.EqualFold(name, "environment") && m != nil { // as Compose lists them
			f.readLines(tree)
		} else {
			f.addField(name, tree, amongSecrets)
		}
	case int, int64:
		f.addField(name, fmt.Sprint(tree), amongSecrets)
	}
}

func isOneToken(text string) bool {
	return text != "" && skip(text, 0, isInWord) == len(text) && !strings.Contains(strings.TrimRight(text, "="), "=")
}

var (
	netrcPassword = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|\s)password\s+("[^"]*"|\S+)`) })
	pgPassword    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(?:[^:\n]*:){4}(.*)`) })
	// assignment is a line of dotenv, INI, .npmrc or .properties, or of a
	// structured file that does not parse. A quoted value may span lines.
	assignment = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^[ \t#]*(?:export[ \t]+)?["']?(//\S+?:\w+|[\w.-]+)["']?[ \t]*[=:][ \t]*` +
			`(?:"((?:\\(?s:.)|[^"\\])*)"[ \t,;]*(?:#.*)?$|'([^']*)'[ \t,;]*(?:#.*)?$|` + "`([^`]*)`" + `|(.*))`)
	})
)

// readPairs finds the assignments that do not start a line.
func (f *fileReader) readPairs(text string) {
	for name, value := range pairs(text, true, func(name string) bool { return f.settings || claimOf(name) >= named }) {
		c := fieldClaim(name, value, f.settings)
		if !f.settings { // prose may quote a made-up password
			c = min(c, named)
		}
		f.add(name, value, c)
	}
}

// readLines takes each value both as it is written and as a loader would decode
// it. The loaders' dialects differ, and a parser of one stops at a line of another.
func (f *fileReader) readLines(text string) {
	unescape := strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`, `\$`, `$`, `\\`, `\`)
	for _, m := range assignment().FindAllStringSubmatch(text, -1) {
		name, quoted, bare := m[1], m[2]+m[3]+m[4], m[5]
		bare, _, _ = strings.Cut(strings.ReplaceAll(bare, "\t", " "), " #")
		beforeHash, _, _ := strings.Cut(bare, "#")
		for _, value := range slices.Compact([]string{quoted, unescape.Replace(quoted), bare, beforeHash}) {
			if tree, ok := parse("", value); ok { // such as a service account in one variable
				f.readTree(name, tree, false)
			} else {
				f.addField(name, value, false)
			}
		}
	}
}
