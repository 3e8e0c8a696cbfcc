package redact

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSecretsOfFiles(t *testing.T) {
	m := newMaker()
	key, pem := m.of(base62, 32), m.pem()
	line := strings.Split(pem, "\n")[7]
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("A_KEY=" + key + "\r\n")
	for _, c := range [][3]string{ // file, text, secret
		{".env", "not a line\nexport A_KEY='" + key + "' # mine\r\nB=1\r\n", key},
		{".env", "\ufeffDB_PASSWORD = \"open \\\"sesame\\\" now\"\n", `open "sesame" now`},
		{".env", "DB_PASSWORD=pa$word#here # and a comment", "pa$word#here"},
		{".env", "A=\"unclosed\nB_TOKEN=\"plain-words-here\"", "plain-words-here"},
		{".env", "# OLD_KEY=" + key, key},
		{".env", "GATEWAY=" + key, key},
		{".env", "HEADER_AUTH=Custom " + key, key},
		{".env", "SIGNER=\"" + pem + "\"\nB=2", line},
		{".env", "SIGNING_SECRET=\"one line\n" + key + "\"", key},
		{".env", `ACCOUNT={"client_secret": "plain-words-here"}`, "plain-words-here"},
		{".env", "DATABASE_URL=postgres://app:s3cret%21x@db/shop", "s3cret!x"},
		{".env", "CHAT_WEBHOOK_URL=https://chat.example.com/hooks/1/" + key, key},
		{".env.local", utf16, key},
		{"sa.json", `{"type": "service_account", "private_key": "` + strings.ReplaceAll(pem, "\n", `\n`) + `\n"}`, line},
		{"app.json", `{"a": [{"clientSecret": "plain-words-here"}]}`, "plain-words-here"},
		{"app.json", `{"apiKeys": {"mine": "` + key + `"}}`, key},
		{"app.jsonc", "{\n // mine\n \"token\": \"" + key + "\",\n}", key},
		{"secrets.json", `{"mine": "` + key + `"}`, key},
		{"app.yaml", "a: 1\n---\ndb:\n  1: x\n  password: >-\n    open\n    sesame\n", "open sesame"},
		{"pod.yml", "env:\n- {name: API_KEY, value: plain-words-here}\n", "plain-words-here"},
		{"compose.yml", "environment:\n- API_KEY=plain-words-here\n", "plain-words-here"},
		{"app.toml", "db = {user = 'app', password = '''open sesame'''}", "open sesame"},
		{"credentials", "[default]\naws_secret_access_key = " + key, key},
		{"app.ini", "[db]\npassword: hunter2\n", "hunter2"},
		{".npmrc", "//npm.example.com:4873/:_authToken=" + key, key},
		{".netrc", "machine example.com login me password hunter2", "hunter2"},
		{".git-credentials", "https://me:hunter2@example.com\nhttps://me:" + key + "@example.org", key},
		{"id.pem", pem, line},
		{"gateway.txt", key + "\n", key},
		{"gateway", key + "==\n", key},
		{"db_password", "hunter2\n", "hunter2"},
	} {
		dir := t.TempDir()
		for _, path := range []string{write(t, dir, "local/"+c[0], c[1]), filepath.Join(dir, "local")} {
			if got := FromPath(path).String("a " + c[2] + " b"); anyMark.ReplaceAllString(got, "") != "a  b" {
				t.Errorf("%s with %.80q leaves %q", c[0], c[1], got)
			}
		}
	}
}

func TestOrdinaryValuesOfFilesAreLeft(t *testing.T) {
	m := newMaker()
	for name, text := range map[string]string{
		".env": "MODEL=meta-llama/Llama-3.1-8B-Instruct\nBASE_URL=https://api.example.com/v1\nAUTH_SERVER=https://login.example.com/\nDEBUG=true\n" +
			"ASSISTANT_ID=asst_" + m.of(base62, 24) + "\nSORT_KEY=created_at\nAUTH_MESSAGE=\"Ask for the order number\"\nAPI_KEY=${OTHER_KEY}\nB_KEY=your-key-here\n" +
			"GOOGLE_APPLICATION_CREDENTIALS=local/sa.json\nLLM=claude-sonnet-4-5-20250929\nMAX_TOKENS=4096\nTUNED=ft:gpt-4o-mini:shop::" + m.of(base62, 8),
		"sa.json":                    `{"type": "service_account", "project_id": "shop-123456", "token_uri": "https://oauth2.example.com/token"}`,
		"rows.json":                  `[{"key": "first-name", "token": "tomorrow", "etag": "` + m.of(hex, 32) + `"}]`,
		"commit.txt":                 m.of(hex, 40),
		"notes.md":                   "Key: remember the milk\n",
		"node_modules/a/config.json": `{"password": "open sesame"}`,
	} {
		dir := filepath.Join(t.TempDir(), "local")
		write(t, dir, name, text)
		if got := FromPath(dir).String(text); got != text {
			t.Errorf("%s became %s", name, got)
		}
	}
	if got := FromPath(filepath.Join(t.TempDir(), "missing")).String("text"); got != "text" {
		t.Error(got)
	}
}
