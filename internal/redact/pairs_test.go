package redact

import (
	"strings"
	"testing"
)

// hides fails unless r takes a secret out of a text that gives no hint of it.
func hides(t *testing.T, r *Redactor, secret, source string) {
	t.Helper()
	if got := r.String("a " + secret + " b"); anyMark.ReplaceAllString(got, "") != "a  b" {
		t.Errorf("%s leaves %q", source, got)
	}
}

func TestSecretsInsideValues(t *testing.T) {
	m := newMaker()
	for _, form := range []string{
		"Server=db;User Id=app;Password=@@;", "Password=@@;Server=db", "Driver={ODBC 18};UID=app;PWD={@@}", "Uid=app; Pwd=@@",
		"Endpoint=sb://x.test/;SharedAccessKeyName=app;ClientSecret=@@", "host=db password=@@ dbname=shop", "host=db password='@@'",
		"jdbc:sqlserver://db:1433;user=app;password=@@;encrypt=true", "cache:6380,password=@@,ssl=True", "app:@@@tcp(db:3306)/shop",
		"Accept: text/plain, X-Api-Key: @@, X-Other: 1", "a=1,api-key=@@", `{"db": {"user": "app", "password": "@@"}}`, `{\"password\":\"@@\"}`,
		"serve --password=@@ --quiet", "serve --quiet --password @@ --port 1", "-Xmx1g -Ddb.password=@@", "user=app&password=@@&a=1",
	} {
		for _, secret := range []string{m.of(base62, 25), m.of(base62+"+/", 43) + "=", "Summer&2024!"} {
			entry := "SETUP=" + strings.Replace(form, "@@", secret, 1)
			for _, r := range []*Redactor{FromEnv([]string{entry}), FromSettings([]string{entry}), FromPath(write(t, t.TempDir(), ".env", entry))} {
				hides(t, r.Credentials(), secret, entry)
			}
		}
	}
	key := m.of(base62+"+/", 43) + "="
	hides(t, FromEnv([]string{"BUS=Endpoint=sb://x.test/;SharedAccessKey=" + key}).Credentials(), key, "a key beside a URL")
	hides(t, FromEnv([]string{"DB=Server=db;Password=open sesame;A=1"}), "open sesame", "a password with a space")
}

func TestRandomWordsInsideSettings(t *testing.T) {
	key := newMaker().of(base62, 25)
	for _, form := range []string{
		"SEARCH_URL=https://a.test/v2/@@/sse", "CRM_TOKEN_URL=https://a.test/hook/@@", "RPC=wss://a.test/@@,wss://b.test/", "RUN_ENDPOINT=https://a.test/run?code=@@",
		"BOT_URI=https://a.test/bot1:@@/send", "HEADERS=x-team: @@, accept: all", "BUS=Endpoint=sb://x.test/;SharedAccessKey=@@", "ARGS=serve -k @@",
	} {
		entry := strings.Replace(form, "@@", key, 1)
		hides(t, FromSettings([]string{entry}), key, entry)
		hides(t, FromPath(write(t, t.TempDir(), ".env", entry)), key, entry)
	}
}

func TestSecretsInsideLines(t *testing.T) {
	key := newMaker().of(base62, 25)
	for _, c := range [][2]string{
		{"a.js", `export const apiKey = "@@";`}, {"a.ts", "const token: string = `@@`"}, {"a.js", `init({user: "bob", secret: '@@'})`},
		{"a.go", `func init() { token := "@@" }`}, {"a.php", `return ['user' => 'bob', 'token' => '@@'];`}, {"a.php", `define('API_KEY', '@@');`},
		{"a.py", `os.environ["SHOP_KEY"] = "@@"`}, {"a.py", `client = Client(user="bob", api_key="@@")`}, {"secrets.js", `export const shop = "@@"`},
		{"a.sh", "export A_USER=bob B_SECRET=@@"}, {"a.sh", "A=1; B_TOKEN=@@; run"}, {"a.sh", "run --token @@"}, {"a.xml", `<add value="Server=db;Password=@@" />`},
		{"a.json", `{"args": ["--quiet", "--token", "@@"]}`}, {"a.json", `{"Default": "Server=db;Password=@@"}`}, {".pgpass", "a:1:b:c:other1\ndb:5432:app:app:@@"},
	} {
		hides(t, FromPath(write(t, t.TempDir(), c[0], strings.Replace(c[1], "@@", key, 1))), key, c[1])
	}
}

func TestOrdinaryPairsAreLeft(t *testing.T) {
	m := newMaker()
	for name, text := range map[string]string{
		".env": "LOGIN=http://auth:8080/realms/shop\nDB=Server=database;User Id=application;Password=${DB_PASSWORD};\nOPTIONS=sort_key=created_at,max_tokens=4096\n" +
			"HINT=Ask for the password: politely\nAPI_URL=https://" + m.of(hex, 24) + ".example.com/v1\nIMAGE=node:22@sha256:abcd\nRUN=serve --password=$db_password\n",
		"settings.py": "c = Client(api_key=api_key, password=read_password2(), token=self.session_token)\nFIELDS = ['password', 'first_name']\n" +
			"def f(password: Optional[str] = None): print('password: ' + hidden_text + '!')\nif password == expected_one2: pass\n",
	} {
		if got := FromPath(write(t, t.TempDir(), name, text)).String(text); got != text {
			t.Errorf("%s became %s", name, got)
		}
	}
}

func TestARandomValueIsACredentialUnlessItIsPublic(t *testing.T) {
	m := newMaker()
	id, other := m.of(base62, 32), m.of(base62, 32)
	prompt := "Look in " + id + "."
	for _, form := range []string{"DOCS_FOLDER=@@", "CALENDAR=c_@@@group.example.com", "DOCS_URL=https://a.test/d/@@/edit", "FOLDERS=@@,root", "DOCS=https://a.test/?key=" + other + "&folder=@@"} {
		r := FromPath(write(t, t.TempDir(), ".env", strings.Replace(form, "@@", id, 1)+"\nGATEWAY="+other))
		if got := r.Credentials().String(prompt) + r.Except(prompt).Credentials().String(prompt); got != prompt+prompt {
			t.Errorf("with %s the prompt became %s", form, got)
		}
		hides(t, r.Except(prompt).Credentials(), other, form)
		hides(t, r.Except("Be brief.").Credentials(), id, form)
	}
	if got := FromSettings([]string{"DOCS_FOLDER=" + id}).Except(prompt).String(prompt); got != prompt {
		t.Error(got)
	}
	for name, form := range map[string]string{".env": "SHOP_KEY=@@", ".env.a": "WEBHOOK_URL=https://a.test/@@", "a.json": `{"apiKeys": {"mine": "@@"}}`} {
		hides(t, FromPath(write(t, t.TempDir(), name, strings.Replace(form, "@@", id, 1))).Except(prompt).Credentials(), id, form)
	}
}

func BenchmarkFromEnv(b *testing.B) {
	env := []string{"LS_COLORS=" + strings.Repeat("*.tar=01;31:", 130), "PATH=" + strings.Repeat("/usr/local/bin:", 20), "LANG=en_US.UTF-8"}
	for b.Loop() {
		FromEnv(env)
	}
}
