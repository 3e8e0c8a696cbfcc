package redact

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

const (
	hex    = "0123456789abcdef"
	base32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	base52 = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	base62 = base52 + digits
)

// A maker makes up keys, so that none stands in the source.
type maker struct{ *rand.Rand }

func newMaker() maker { return maker{rand.New(rand.NewPCG(1, 2))} }

func (m maker) of(alphabet string, n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = alphabet[m.IntN(len(alphabet))]
	}
	return string(b)
}

func (m maker) pem() string {
	lines := []string{"-----BEGIN PRIVATE KEY-----"}
	for range 25 {
		lines = append(lines, m.of(base62+"+/", 64))
	}
	return strings.Join(append(lines, m.of(base62, 22)+"==", "-----END PRIVATE KEY-----"), "\n")
}

func (m maker) keys() []string {
	const url = base62 + "_-"
	return []string{
		"sk-proj-" + m.of(url, 74) + "T3BlbkFJ" + m.of(url, 74), "sk-proj-" + m.of(base62, 24), "sk-" + m.of(base62, 48), "sk-" + m.of(hex, 32),
		"sk-ant-api03-" + m.of(url, 93) + "AA", "sk-ant-oat01-" + m.of(url, 95), "sk-or-v1-" + m.of(hex, 64),
		"AIza" + m.of(url, 35), "ya29." + m.of(url, 120), "GOCSPX-" + m.of(url, 28), "AKIA" + m.of(base32, 16), "ASIA" + m.of(base32, 16),
		"ghp_" + m.of(base62, 36), "ghs_" + m.of(base62, 36), "github_pat_" + m.of(base62, 22) + "_" + m.of(base62, 59),
		"glpat-" + m.of(base62, 20), "glpat-" + m.of(url, 40) + ".01." + m.of(hex, 9),
		"xoxb-" + m.of(digits, 12) + "-" + m.of(digits, 13) + "-" + m.of(base62, 24),
		"hf_" + m.of(base52, 34), "gsk_" + m.of(base62, 52), "xai-" + m.of(base62, 80), "sk_live_" + m.of(base62, 24), "npm_" + m.of(base62, 36),
		"eyJ" + m.of(base62, 33) + ".eyJ" + m.of(base62, 600) + "." + m.of(url, 342), m.pem(),
	}
}

// gone fails unless every piece of a secret has left a text.
func gone(t *testing.T, secret, text string) {
	t.Helper()
	for i := range len(secret) - minPiece + 1 {
		if piece := secret[i : i+minPiece]; countRandom(secret)[i+minPiece]-countRandom(secret)[i] >= minRandom && strings.Contains(text, piece) {
			t.Errorf("%q is left in %.300q", piece, text)
			return
		}
	}
}

var anyMark = regexp.MustCompile(`\[redacted [\w.-]+\]`)

func TestWellKnownKeysGoWhereverTheyStand(t *testing.T) {
	m, r := newMaker(), Join()
	for range 10 {
		for _, key := range m.keys() {
			for _, around := range []string{
				"%s", "My key is %s.", "Agent(api_key='%s')", "(%s, or so)", `{"a":"one\n%s\ntwo"}`, "GET /v1?key=%s&alt=sse", "鍵は%sです", "\x1b[31m%s\x1b[0m", "`%s`",
			} {
				got := r.Credentials().String(fmt.Sprintf(around, key))
				if anyMark.ReplaceAllString(got, "%s") != around || r.String(got) != got {
					t.Fatalf("%.40s in %q became %q", key, around, got)
				}
			}
		}
	}
}

func TestSecretsKnownByWhatStandsAroundThem(t *testing.T) {
	m := newMaker()
	for around, secret := range map[string]string{
		"Authorization: Bearer %s\r\n":         "my-own-token",
		`{'authorization': 'Basic %s'}`:        m.of(base62, 22) + "==",
		"sent Bearer %s to it":                 m.of(hex, 32),
		`{\"x-api-key\": \"%s\"}`:              m.of(hex, 32),
		"postgres://app:%s@db:5432/shop":       "hunter2",
		"redis://:%s@cache":                    "p@ss#w0rd",
		"aws_secret_access_key = %s":           m.of(base62+"+/", 40),
		`"SecretAccessKey": "%s",`:             m.of(base62+"+/", 40),
		"MISTRAL_API_KEY=%s":                   m.of(base62, 32),
		"assert '%s' == ''":                    "sk-proj-" + m.of(base62, 100) + "..." + m.of(base62, 100),
		"Post to %s now":                       "https://hooks.slack.com/services/T" + m.of(base32, 8) + "/B" + m.of(base32, 10) + "/" + m.of(base62, 24),
		`{"private_key": "%s\n", "type": "x"}`: strings.ReplaceAll(m.pem(), "\n", `\n`),
		"E   %s\nE   next":                     strings.ReplaceAll(m.pem(), "\n", "\nE       "),
		"it starts %s and so on":               m.pem()[:400],
		"[cut] %s":                             m.pem()[28+65*20:],
	} {
		if got := Join().String(fmt.Sprintf(around, secret)); anyMark.ReplaceAllString(got, "%s") != around {
			t.Errorf("%q became %q", around, got)
		}
	}
}

func TestOrdinaryTextIsLeft(t *testing.T) {
	m := newMaker()
	uuid := fmt.Sprintf("%s-%s-%s-%s-%s", m.of(hex, 8), m.of(hex, 4), m.of(hex, 4), m.of(hex, 4), m.of(hex, 12))
	for _, text := range []string{
		"commit " + m.of(hex, 40), `{"key": "` + m.of(hex, 40) + `", "token": "` + uuid + `"}`, "call_" + m.of(base62, 24), "task-" + uuid,
		`{"hubspot_contact_id": "` + uuid + `", "sandbox_id": "` + m.of(hex, 32) + `"}`, "sha512-" + m.of(base62+"+/", 86) + "==",
		"data:image/png;base64," + m.of(base62, 100) + "/EAAA" + m.of(base62, 40) + "\n" + m.of(base62+"+/", 200_000),
		"use sk-learn-compatible-estimators-2024 " + uuid, "lip_sync_model_for_long_videos_v2 " + uuid, "prf_getUserAccountDetails " + uuid,
		"Keys start with sk-proj- or ghp_.", "Send Authorization: Bearer $TOKEN, or Authorization: Bearer YOUR_TOKEN", "the bearer responsibilities",
		"postgres://user:password@host/db https://u:${PASSWORD}@host http://localhost:8080/a@b ssh://git@host:22/x",
		"A key is between -----BEGIN PRIVATE KEY----- and -----END PRIVATE KEY-----.",
		"-----BEGIN CERTIFICATE-----\n" + m.of(base62, 64) + "\n-----END CERTIFICATE-----",
	} {
		if found := Join().Find(text); len(found) > 0 {
			t.Errorf("%s is taken for %s", text[found[0].Start:found[0].End], found[0].Name)
		}
	}
}

func TestExamplesAreNoCredentials(t *testing.T) {
	for _, text := range []string{"AKIA" + "IOSFODNN7EXAMPLE", "sk-" + strings.Repeat("x", 48), "mysql://root:secret@localhost", "Authorization: Bearer abc123"} {
		if got := Join().Credentials().String(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

// This shows whether a new release of the library still fits.
func TestEveryRuleCanBeUsed(t *testing.T) {
	if len(keyRules()) < 300 || len(keywords()) == 0 {
		t.Fatalf("only %d rules", len(keyRules()))
	}
	for _, r := range keyRules() {
		pattern, err := regexp.Compile(r.Regex)
		if err != nil || len(r.Keywords) == 0 || r.SecretGroup > pattern.NumSubexp() || !anyMark.MatchString("[redacted "+r.ID+"]") {
			t.Errorf("%s with the keywords %q: %v", r.ID, r.Keywords, err)
		}
	}
}

func TestNoCutLeavesAPiece(t *testing.T) {
	m := newMaker()
	key := "sk-proj-" + m.of(base62, 43)
	known := FromEnv([]string{"OPENAI_API_KEY=" + key})
	for i := range len(key) {
		gone(t, key, known.String("'"+key[:i]+"' '"+key[i:]+"'"))
		head, tail := WholeWords("key: "+key[:i], key[i:]+" end")
		gone(t, key, head+"|"+tail)
	}
	if got := known.String("api_key='" + key[:11] + "..." + key[43:] + "', like all sk-proj- keys"); got != "api_key='[redacted OPENAI_API_KEY]...[redacted OPENAI_API_KEY]', like all sk-proj- keys" {
		t.Error(got)
	}
	phrase := FromEnv([]string{"PASSPHRASE=correct-horse-battery-staple"})
	if got := phrase.String("'correct-hors...ttery-staple' a horse-battery"); got != "'[redacted PASSPHRASE]...[redacted PASSPHRASE]' a horse-battery" {
		t.Error(got)
	}
}

func TestWordsOfAPublicTextAreNoSecret(t *testing.T) {
	key := newMaker().of(hex, 32)
	words := "You are support_agent, on gpt-4o-mini-2024-07-18. Ask for the order number, 注文番号を聞く, with OrderLookupTool. <|endoftext|> "
	r := FromEnv([]string{
		"SYSTEM_PROMPT_KEY=support_agent", "AUTH_HINT=Ask for the order number", "CACHE_KEY=gpt-4o-mini-2024-07-18", "AUTH_JA=注文番号を聞く",
		"TOOL_KEY=OrderLookupTool", "END_TOKEN=<|endoftext|>", "GATE_KEY=" + key, "DB_PASSWORD=Summer2024!", "OTHER_SECRET=open sesame",
	})
	text := words + key + " Summer2024! open sesame"
	if got := r.Except(words + key).String(text); got != words+"[redacted GATE_KEY] [redacted DB_PASSWORD] [redacted OTHER_SECRET]" {
		t.Error(got)
	}
	if got := r.Credentials().String(text); got != words+"[redacted GATE_KEY] [redacted DB_PASSWORD] open sesame" {
		t.Error(got)
	}
	if got := r.Marks("[redacted] [redacted email] [redacted GATE_KEY] [redacted jwt]"); len(got) != 2 {
		t.Error(got)
	}
}

func BenchmarkString(b *testing.B) {
	m := newMaker()
	r := FromEnv([]string{"A_KEY=" + m.keys()[0], "B_KEY=" + m.of(hex, 32), "C_KEY=" + m.pem()})
	for name, line := range map[string]string{
		"prose":  "I ran the tests in internal/store/journal_test.go, and all of them passed on the first try.\n",
		"hashes": "commit " + m.of(hex, 40) + " at https://example.com/box/repository, by someone\n",
	} {
		text := strings.Repeat(line, 20)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				r.String(text)
			}
		})
	}
}
