package prompts

import (
	"cmp"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"
)

// TestAModelsEdit gives either the text that takes the place of find, or the refusal.
func TestAModelsEdit(t *testing.T) {
	const (
		skill = "---\nname: invoices\ndescription: Makes invoices.\ntools: Read, Grep\nlimit: 3\n---\n\nFill it in.\n"
		hugo  = "+++\nweight = 1\n[agent]\ndescription = \"Makes invoices.\"\n+++\nFill it in.\n"
		chat  = `[
  {"role": "system", "content": "Be brief, {{ u["n"] }}."},
  {% for m in history %}{"role": "user", "content": {{ m | dump }}}{% if not loop.last %},{% endif %}
  {% endfor %}{# the end #}
  {% if a %}{"role": "user", "content": "Yes."}{% else %}{"role": "user", "content": "No."}{% endif %},
]`
	)
	whole := Spec{File: "SKILL.md"}
	for _, c := range []struct {
		spec                           Spec
		text, find, replace, want, err string
	}{
		{whole, skill, "Makes invoices.", "Use for: bills.", `"Use for: bills."`, ""},
		{whole, skill, "description: Makes invoices.", "description: Makes # of them.", `description: "Makes # of them."`, ""},
		{whole, skill, "Makes invoices.", "`x` makes them.", "\"`x` makes them.\"", ""},
		{whole, skill, "Makes invoices.", "'For: bills.'", "'For: bills.'", ""},
		{whole, skill, "Makes invoices.", "請求書を作る。", "請求書を作る。", ""},
		{whole, strings.ReplaceAll(skill, "\n", "\r\n"), "Makes invoices.", "For: bills.", `"For: bills."`, ""},
		{whole, skill, "Fill it in.", "Note: fill\n---\nit: in: now", "Note: fill\n---\nit: in: now", ""},
		{whole, skill, "Makes invoices.", "Makes invoices.\nAnd more.", "", "no longer parse"},
		{whole, skill, "Makes invoices.", "Makes invoices.\nmodel: big", "", "adds, removes or moves"},
		{whole, skill, "Makes invoices.", "Makes invoices.\n---", "", "adds, removes or moves"},
		{whole, skill, "name: invoices", "name: bills", "", "field name"},
		{whole, skill, "Grep", "Grep, Bash", "", "field tools"},
		{whole, skill, "3", "4", "", "field limit"},
		{whole, skill, "---\nname", "Be kind.\n---\nname", "", "no longer parse"},
		{whole, skill, "3\n---", "3", "", "no longer parse"},
		{whole, "---\nname: a\ndescription: Use for: bills.\n---\n", "bills", "receipts", "receipts", ""},
		{whole, "---\nname: a\ndescription: Use for: bills.\n---\n", "name: a", "name: b", "", "fields of the front matter"},
		{whole, "---\nmodel: {{ m }}\ndescription: Makes bills.\n---\n", "bills", "these: bills", "", "no longer parse"},
		{whole, "---\nBe kind.\n---\nBe brief.", "kind", "this: kind: always", "this: kind: always", ""},
		{whole, hugo, "invoices", `"bills"`, `\"bills\"`, ""},
		{whole, hugo, "weight = 1", "weight = 2", "", "field weight"},
		{Spec{File: "a.txt"}, `[{"role": "system", "content": "Be brief."}]`, "brief", `"brief"`, `\"brief\"`, ""},
		{Spec{File: "a.txt"}, `[{"role": "system", "content": "Be brief."}]`, "system", "user", "", "field [0].role"},
		{Spec{File: "a.json.j2"}, chat, "Yes.", "Yes.\nSure.", "", "no longer parse"},
		{Spec{File: "a.yaml.j2"}, "system: Be brief.\nuser: {{ q }}\n", "brief", "this: brief", "", "no longer parse"},
		{Spec{"a.md", "s", ""}, "---\n# promptopt:begin s\ndescription: Makes bills.\n# promptopt:end\n---\n", "bills", "a: b", "", "no longer parse"},
		{Spec{"a.md", "s", ""}, "Hi {name}.\npromptopt:begin s\nBe brief.\npromptopt:end\n", "brief", "}", "", "lone brace"},
		{Spec{"a.md", "s", ""}, "Hi {name}.\npromptopt:begin s\nBe brief.\npromptopt:end\n", "brief", "`{id}`", "", "invents"},
		{Spec{"a.yaml", "", "a"}, "a: Be brief.\nb: Hi {{ name }}.\n", "brief", "`{{id}}`", "", "invents"},
		{Spec{File: "a.xml"}, "<p>Be brief.</p>\n", "brief", "a &amp; <b>c</b>", "a &amp; <b>c</b>", ""},
		{Spec{File: "a.xml"}, "<p>Be brief.</p>\n", "brief", "a & b", "", "well-formed"},
		{Spec{File: "a.xml"}, "<p>Be brief.</p>\n", "</p>", "</p>Be kind.", "", "well-formed"},
		{Spec{File: "a.xml"}, "<p>Be brief.</p>\n", "</p>", "</p><p/>", "", "well-formed"},
		{Spec{File: "a.xml.j2"}, `<?xml version="1.0" encoding="UTF-16"?><p>Be brief.</p>`, "brief", "<b>", "", "well-formed"},
		{Spec{File: "a.xml"}, "<p>Be brief.</p><q/>", "<q/>", "Be kind.", "Be kind.", ""},
		{Spec{File: "a.xml"}, "<p>Q & A</p>", "A", "a < b", "a < b", ""},
		{Spec{"a.json", "", "[*].description"}, `{"result": {"tools": [{"name": "a", "in": {"description": "x"}, "description": "x"}]}}`, "x", "y", "", `try the key "result.tools[*].description"`},
		{Spec{"a.json", "", "tools[*].description"}, `[{"function": {"name": "a", "description": "x"}}]`, "x", "y", "", `try the key "[*].function.description"`},
		{Spec{"a.md", "", "description"}, skill, "Makes invoices.", "For: bills.\n---", `"For: bills.\n---"`, ""},
		{Spec{"a.md", "", "description"}, "---\ndescription: |\n  Makes bills.\n---\n  Body", "bills.", "bills:\n---", "bills:\n  ---", ""},
		{Spec{"a.md", "", "agent.description"}, hugo, "invoices", `"bills"`, `\"bills\"`, ""},
		{Spec{"a.toml", "", "tools[b].text"}, "[[tools]]\nname = 'a'\ntext = 'x'\n[[tools]]\nname = 'b'\ntext = '''\nBe brief.\n'''", "brief", "it's\nbrief", "it's\nbrief", ""},
		{Spec{"a.json", "", "[0].content"}, chat, "Be brief", "Say \"hi\"\n", `Say \"hi\"\n`, ""},
		{Spec{"a.json", "", "[3].content"}, chat, "No.", "Never.", "Never.", ""},
		{Spec{"a.json", "", "[0].content"}, chat, `["n"]`, "", "", "keep it exactly"},
		{Spec{"a.json", "", "[1].content"}, chat, "x", "y", "", "a.json:3: \"content\" must be a string"},
		{Spec{"a.json", "", "[0]"}, "[\n\"a\" \"b\", {{ x }}]", "a", "b", "", "a.json:2: this is not valid JSON"},
		{Spec{"a.toml", "", "a"}, "a = 'x'\nb = \n", "x", "y", "", "a.toml:2: this is not valid TOML"},
		{Spec{"a.md", "", "a"}, "a: x", "x", "y", "", "this file has none"},
		{Spec{"a.py", "s", ""}, inRegion("a.py", `P = "Hi {x}, old."`), "old", `{'a': 1}`, "", "lone brace"},
		{Spec{"a.py", "s", ""}, inRegion("a.py", `P = f"Hi {x}, old."`), "old", `{'a': 1}`, `{{'a': 1}}`, ""},
		{Spec{"a.ts", "s", ""}, inRegion("a.ts", "p = `Hi ${x}, old.`"), "old", `{'a': 1}`, `{'a': 1}`, ""},
	} {
		root, s := t.TempDir(), NewSource([]Spec{c.spec})
		put(t, root, c.spec.File, c.text)
		v, err := s.Read(root)
		if err == nil {
			v, err = v.Apply([]Edit{{Find: c.find, Replace: c.replace}})
		}
		err = cmp.Or(err, s.CheckEdit(root, v))
		if c.err != "" {
			wantError(t, err, c.err)
			continue
		}
		err = cmp.Or(err, s.Write(root, v))
		if got := get(t, root, c.spec.File); err != nil || got != strings.Replace(c.text, c.find, c.want, 1) {
			t.Errorf("%q: got %q, %v", c.replace, got, err)
		}
	}
}

func TestTOMLRoundTrips(t *testing.T) {
	root := t.TempDir()
	for _, literal := range []string{`"a\tb \u00e9 \""`, `'a \ b'`, "\"\"\"\none \"two\" \\\n   three\n\"\"\"", "'''\none\ntwo'''", `""""a""""`, `""`} {
		rapid.Check(t, func(t *rapid.T) {
			s, ok := roundTrip(t, root, Spec{File: "a.toml", Key: "t.b"}, "a = nan\n[t]\nb = "+literal+" # c\nc = ['d']\n", false)
			var got struct{ T struct{ B string } }
			err := toml.Unmarshal([]byte(get(t, root, "a.toml")), &got)
			if ok && (err != nil || normalize(got.T.B) != s.Text) {
				t.Fatalf("got %q, %v", got, err)
			}
		})
	}
}

func FuzzTOML(f *testing.F) {
	fuzzSlots(f, Spec{File: "a.toml", Key: "*"}, "a = '''\nx'''\nb = \"\"\"y\\\n z\"\"\"\nc.d = [{e = 'f'}]\n", "a = 'x'")
}

func FuzzTemplatedJSON(f *testing.F) {
	fuzzSlots(f, Spec{File: "a.json", Key: "[*].a"}, `[{% if x %}{"a": "b {{ c["d"] }}\n", "e": {{ f }}},{% endif %}]`)
}
