package prompts

import (
	"cmp"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestPlaceholders(t *testing.T) {
	want := []string{
		"{{x}}", "{{ user.name | upper }}", `{{ "}}" }}`, `{{ f({"a": {"b": 1}}) }}`, "{{- x -}}", "{% if x %}", `{% set a = "%}" %}`, "{# it's #}",
		"{{{raw}}}", "{{#each z}}", "{{> part}}", "{{! don't }}", "{{!-- }} --}}", `\{{x}}`, "{{{{raw}}}}",
		"{y}", "{y}", "{}", "{0}", "{!r}", "{:>5}", "{n:,.2f}", "{n: >5}", "{n: .2f}", "{n: d}", "{n: ,}", "{n: 08.1%}", "{d: %Y}", "{x:{w}}", "{d:%Y-%m-%d %H:%M}", "{d['k']}", "{first-name}", "{first name}", "{名前}", "{नाम}",
		"{notes?}", "{ notes }", "{user:name?}", "{artifact.my notes.pdf?}",
		"${a ? `${b}` : ''}", "$HOME", "%s", "%(who)s", "%(n)05d", "%-10s", "%.2f", "<%= e %>",
	}
	if got := Placeholders(strings.Join(want, " and ")); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got := Placeholders(`{"a": {"b": 1}} {{"a": 1}} {a: 1} {a, b} $5, 100% sure, 5%discount %%s a%20d`); len(got) > 0 {
		t.Errorf("got %q", got)
	}
}

func sameTemplate(before, after string) error {
	part := Part{"a.md", before}
	return New(part).SameTemplate(part, after)
}

func TestWhatMayBeAdded(t *testing.T) {
	const jinja = `{% if a %}Hi {{user}}, print(f"{n}").{% endif %}`
	for _, c := range []struct {
		file, text, other string
		allowed, refused  []string
	}{
		{
			"a.md", "Be brief.", "",
			[]string{"`echo $HOME`", "`GET /users/{id}`", "`{}`", "```\nx = f'{y}'\n```", "`${{ env.A }}`", "date +%s in $PWD"},
			[]string{"{name}", "{{name}}", "${name}", "`a` {name} `b`", "`{name}"},
		},
		{"a.md", "Run `ls $HOME | grep '[0-9]{2}'` for {\"a\": 1}.", "", []string{"`cd $PWD`", "`{id}`"}, []string{"{id}"}},
		{"a.md", "Hi {{user}}.", "", []string{"{{ user }}", "$PWD", "ls {} +", `f"{x}"`}, []string{"`{{x}}`", "`${{ x }}`", "`${#a}`", "`{% x %}`"}},
		{"a.md", jinja, "", []string{`f"{result}"`, "${HOME}"}, []string{"{{ user }}"}},
		{"a.j2", "Be brief.", "", []string{"{x}"}, []string{"`{{x}}`"}},
		{"a.md", "Hi {name}.", "", []string{"`echo $HOME`"}, []string{"`{id}`", "`{}`", "`${HOME}`", "`{{{id}}}`"}},
		{"a.md", "```\n{notes}\n```\nAnswer {\"a\": 1}.", "", nil, []string{"`{id}`"}},
		{"a.md", "Hi $name.", "", []string{"`{id}`"}, []string{"`$HOME`", "`${HOME}`"}},
		{"a.md", "Run `%s`.", "", []string{"`$HOME`"}, []string{"`date +%s`"}},
		{"a.py", "Be brief.", "", []string{"`echo $HOME`"}, []string{"`{id}`", "`{{id}}`"}},
		{"a.yaml", "Be brief.", "Hi {name}.", nil, []string{"`{id}`", "{name}"}},
		{"a.py", "Speak {lang}.", "Use {fence[0]} and {} in {lang}.", []string{"{fence[0]}"}, []string{"{fence[1]}", "{}"}},
		{"a.py", "Speak {lang}.", "Answer {question}.", nil, []string{"{question}"}},
		{"a.yaml", "{{a}}", "{{a}} {{b}} {% for c in d %}{{c}}{% endfor %}", []string{"{{ b }}"}, []string{"{{c}}"}},
	} {
		part := Part{c.file + "#a", c.text}
		v := New(part, Part{c.file + "#b", c.other}, Part{"other.md", c.text + " {id} {{x}}"})
		for _, added := range slices.Concat(c.allowed, c.refused) {
			if err := v.SameTemplate(part, c.text+"\n"+added); (err == nil) != slices.Contains(c.allowed, added) {
				t.Errorf("adding %q to %q in %s: got %v", added, c.text, c.file, err)
			}
		}
	}
}

func TestTemplateEdits(t *testing.T) {
	const jinja = "Hi {{ user }}.\n{% for t in tools %}Use {{ t }}.{% endfor %}\n{% if a %}A{% else %}B{% endif %}\nBye."
	for _, c := range []struct{ text, find, replace, err string }{
		{jinja, "Use", "Always use", ""},
		{jinja, "Bye.", `Bye, {{ user }}. Answer {"a": {"b": 1}}, 100%.`, ""},
		{jinja, "B{% endif %}", "B", "drops the placeholder {% endif %}"},
		{jinja, "Bye.", "{% endif %}", "invents"},
		{jinja, "{% else %}B{% endif %}", "{% endif %}B{% else %}", "order"},
		{jinja, "{{ t }}.{% endfor %}", ".{% endfor %}{{ t }}", "out of a block"},
		{jinja, "Bye.", "{{ t }}", "out of a block"},
		{jinja, "Bye.", "Write {{ here.", "adds {{"},
		{jinja, "Bye.", `{{"a": 1}}`, "adds {{"},
		{jinja, "Bye.", "{# note", "adds {#"},
		{jinja, "{{ user }}", "{# {{ user }} #}", "drops"},
		{jinja, "Hi ", "Hi {", "drops"},
		{"{{#a}}x{{/a}} {{#a}}y{{/a}}", "y{{/a}}", "y", "drops"},
		{"{{#a}}x{{/a}} {{b}}", "{{b}}", "{{b}}}", "drops"},
		{"Hi {{b}}", "Hi ", `Hi \`, "drops"},
		{"Name: {}\nAge: {}", "Name", "Full name", ""},
		{"Name: {}\nAge: {}", "\nAge: {}", "", "drops"},
		{"Name: {}\nAge: {}", "Age", "{} age", "invents"},
		{"Name: {}\nAge: {}", "Name: {}\nAge", "Age: {}\nName", "order"},
		{"%s has %d", "%s has %d", "%d for %s", "order"},
		{"{a} then {b}", "{a} then {b}", "{b} after {a} and {a}", ""},
		{"Hi {name}.", ".", `. Answer {{"a": 1}}.`, ""},
		{"Hi {name}.", ".", `. Answer {"a": 1}.`, "lone brace"},
		{"Hi {name}.", ".", " :-}", "lone brace"},
		{`Answer {{"a": 1}}.`, "}}", "}", "lone brace"},
		{`Hi {name?}. Answer {"a": 1}.`, "1", `{"b": 2}`, ""},
		{"Work in ${HOME}.", ".", `. Answer {"a": 1}.`, ""},
		{"You have {n: .2f}.", "{n: .2f}", "some", "drops"},
		{"Hi {name}, {n: .2f}", "Hi", "}", "lone brace"},
		{"Hi {name}, {n: 5}", "Hi", "}", "lone brace"},
		{"Hi {name}, {n: 5}", "{n: 5}", "", "is a field"},
		{"Hi {name}.", ".", " {a: 1}", "is a field"},
		{"Hi %s.", ".", ", be 100% sure.", "lone %"},
		{"Hi %s.", ".", ", be 100%% sure.", ""},
		{"Be brief.", ".", `, 100%, as {"a": 1}.`, ""},
		{"Be brief.", ".", " to {user:name?}.", "invents"},
	} {
		after := strings.Replace(c.text, c.find, c.replace, 1)
		err := cmp.Or(sameTemplate(c.text, after), staysFormattable(c.text, after))
		if (err == nil) != (c.err == "") || err != nil && !strings.Contains(err.Error(), c.err) {
			t.Errorf("%q: got %v, want %q", after, err, c.err)
		}
	}
}

// TestAllowedEditsStillRender has real engines fill in each edit that the checks
// allow. Every value is a capital letter, and the text has none.
func TestAllowedEditsStillRender(t *testing.T) {
	for name, c := range map[string]struct{ module, render, text string }{
		"format":  {"string", `t.format("A", "B", c="C", **{"d-e": "D"})`, `one {} two {!s:>2} {{"k": {c}}} and {d-e}.`},
		"percent": {"string", `t % ("A", "B")`, "one %s two 5%% and %-2s."},
		"jinja": {"jinja2", `jinja2.Template(t, undefined=jinja2.StrictUndefined).render(a="A", b=["B"], c={"k": "C"})`,
			`one {{ a }} {# no #} {% for x in b %}two {{ x }}{% endfor %} {%- if a %} {{ c["k"] }}{% else %}no{% endif %} {{ "D" }}.`},
	} {
		t.Run(name, func(t *testing.T) {
			if err := exec.Command("python3", "-c", "import "+c.module).Run(); err != nil {
				t.Skipf("needs Python with %s: %v", c.module, err)
			}
			piece := rapid.SampledFrom([]string{"", " word ", "{", "}", "{{", "}}", "{%", "%}", "{#", "#}", "%", `"`, "{}", "%s", ":", "\n"})
			edited := rapid.Custom(func(t *rapid.T) string {
				i := rapid.IntRange(0, len(c.text)).Draw(t, "at")
				j := min(i+rapid.IntRange(0, 12).Draw(t, "drop"), len(c.text))
				return c.text[:i] + piece.Draw(t, "a") + piece.Draw(t, "b") + c.text[j:]
			})
			var allowed []string
			for seed := range 3000 {
				if after := edited.Example(seed); sameTemplate(c.text, after) == nil && staysFormattable(c.text, after) == nil {
					allowed = append(allowed, after)
				}
			}
			input, _ := json.Marshal(append([]string{c.text}, allowed...))
			cmd := exec.Command("python3", "-c", "import json, sys, "+c.module+`
def values(t):
    try: return [x for x in `+c.render+` if x.isupper()]
    except Exception as e: return e
first, *rest = json.load(sys.stdin)
for t in rest:
    if values(t) != values(first): print(repr(t), values(t))`)
			cmd.Stdin = strings.NewReader(string(input))
			if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 || len(allowed) < 50 {
				t.Errorf("of %d edits: %v\n%.1500s", len(allowed), err, out)
			}
		})
	}
}
