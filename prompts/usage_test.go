package prompts

import (
	"slices"
	"strings"
	"testing"
)

// In these sources, the strings that are prompt text are those with a ¶. The
// others are sentences wherever they can be, so that only their use tells.
var sources = map[string]string{
	"a.py": `
import os
MODEL = "gpt-4o mini"
REVIEW = "Do a code review."
MODES = ["deep review", "quick look"]
NONE = "I do not know."
SEP = "And then."
KIND = "plan"
ROLE = "You are a senior engineer¶."
STYLE = "Answer in plain English¶"
class Mode(Enum):
    DEEP = "Deep review"
SYSTEM = "You are careful¶."
"""The prompt of the agent."""
def prompt(mode: Literal["Code review.", "b"], tone="Be kind to all.", *, x: str = "Be brief."):
    """Builds the prompt."""
    text = "You are an agent¶. " "Be brief."
    if mode == "Code review." or "Code review." != mode or mode is "Code review.":
        text += "Only read files¶."
    elif mode in ("Code review.", "Deep review.") or "Code review." in mode or mode not in ["Code review."]:
        text += "読むだけにする¶。"
    elif mode in {"Code review."} or mode == REVIEW or mode in MODES or reply == NONE: text += "请简短回答¶"
    if text != "" and mode.startswith(("Code review.", "b")): return "Be terse¶."
    match mode:
        case "Code review." | "Deep review.":
            parts.append("No edits¶")
        case ["Code review."]: text = "Plan first¶."
    text += table["Code review."] + table.get("Code review.") + os.environ.get("MY KEY", "Some default.") + os.getenv("Code review.")
    text += "Rules¶:" + " And also. ".join(["Ask first¶.", "Then act¶."]) + SEP.join(x) + "=" * 40 + " or "
    text = text.replace("Old words.", "New words.").split("Cut here.")[0]
    text += open("My prompts.").read() + Path("my prompts/a b.md").read_text() + os.path.join("My folder.", "b")
    text += "Be formal¶." if tone == "Very formal." else "Be casual¶."
    text += "\n".join(f"- Use {t} well¶" for t in tools if t != "Code review.")
    text += textwrap.dedent("""
        Indented¶ text""").strip() + "Hello {}¶".format("bob")
    logger.info("Built the prompt for " + mode + " just now.", extra={"text": "Some detail."})
    print(f"The prompt is {text}.")
    warnings.warn("This is old.")
    assert text, "The prompt is empty."
    msg = "This mode is unknown."
    if not text:
        raise ValueError(msg)
    if re.search("Code review.", mode):
        raise Oops("This mode is unknown.")
    run("git status")
    query = "SELECT name FROM users"
    day = now.strftime("%d of %B, %Y.")
    by_mode = {"Code review.": "Review it¶.", "mode": "deep review", "plan_mode": "Only plan, and edit nothing¶."}
    agent = Agent(name="support agent", model="gemini-2.0-flash", instruction="Help¶", description="helps people¶")
    return client.create(messages=[{"role": "system", "content": "Answer¶"}, ("human", "Say hello¶")], stop=["The end."])
`,
	"b.py": `
prompt_style = "Concise"
PROMPT_END = "Final Answer:"
system_os = "Linux"
SYSTEM_PROMPT = "You are careful¶."
print(SYSTEM_PROMPT)
answer = reply.split(PROMPT_END)[1] + NOTES[system_os] + build_prompt("quick look") + load_prompt("Reviewer")
config = {"task": "Review the code."}
def current(): return "Audit the code."
if prompt_style == "Concise" or config["task"] == "Review the code." or STEPS["Audit the code."]:
    text = build_prompt("Only read files¶.") + SystemMessage("You are a helpful assistant¶")
table = dict([("Plan the work.", "Only plan¶.")])
def tool(a: Annotated[str, Field(description="The city's name¶", pattern="Some pattern.")], b: Annotated["Some type.", "The day to look up¶"],
         c: str = Field("Some default.", description="The unit¶")): pass
added_files = "I added these files to the chat¶."
input_files = "a/one.txt\nb/two.txt\nc/three.txt"
notes_file = "my notes.txt"
city = {"description": "城市/区具体名称¶", "note": "城市/区具体名称，请描述为海淀区¶", "text": "提示/系统.md", "from": "数据/提示词"}
`,
	"b.ts": `
const byTask = new Map([['Review the code.', 'Only read¶.']]), other = new Map<string, string>([['Plan the work.', 'Only plan¶.']]);
const more = Object.fromEntries([['Audit the code.', 'Only look¶.']]);
const text = systemFor('code review') + [['Ask first¶.', 'Then act¶.']].flat();
`,
	"a.ts": `
'use strict';
import x from 'Some module.';
import { y } from "Some module."
export * from 'Some module.';
const z = require('Some module.');
type Mode = 'Code review.' | 'Deep review.';
export type One = 'Code review.'
interface Options { mode: 'Code review.'; text: 'Code review.' }
enum Kind { A = 'Code review.' }
const REVIEW = 'Do a code review.';
let only: 'Code review.';
export const system: string = 'You are careful¶.'
export function prompt(mode: 'Code review.', tone = 'Be kind to all.', { a = 'Be brief.' } = {}): string {
  let text = ~You are ${mode === 'a' ? 'b' : 'c'}¶.~
  if (mode === 'Code review.' || 'Code review.' !== mode || mode == REVIEW || 'Code review.' in o) text += 'Only read files¶.';
  if (['Code review.'].includes(mode) || new Set(['Code review.']).has(mode) || mode?.startsWith('Code review.')) {
    return 'Be terse¶.';
  } else if (mode === ('Code review.' as Mode)) {
    throw new Oops('This mode is unknown.');
  }
  switch (mode) {
    case 'Code review.':
    case 'Deep review.': {
      lines.push('No edits¶', 'ตอบให้สั้นที่สุด¶');
      break;
    }
    case 'Other review.': return 'Plan first¶.';
    default:
      text += mode === 'Code review.'
        ? 'Be formal¶.'
        : 'Be casual¶.';
  }
  text += table['Code review.'] + table?.['Code review.'] + map.get('Code review.') + process.env['Code review.'];
  text += ['Ask first¶.', ok && 'Then act¶.'].filter(Boolean).join(' And also. ') + ' or ';
  text += tools.map((t) => ~- Use ${t} well¶~).join('\n') + (process.env.EXTRA ?? 'No more rules¶.');
  text = text.replace('Old words.', 'New words.').split('Cut here.')[0];
  text += fs.readFileSync(path.join('My folder.', 'b'), 'utf8') + dedent~Indented¶ text~ + sql~Pick all rows.~;
  console.log('Built the prompt.');
  this.logger.debug({ text: 'Some detail.' }, 'Built the prompt.');
  const byMode: Record<string, string> = { 'Code review.': 'Review it¶.', kind: 'plan', model: 'Big model.' };
  return call({ messages: [{ role: 'system', content: 'Answer¶' }], tail: section('Rules', 'Always test first¶.') });
}
`,
	"a.go": `
import "Some module."
import (
	x "Some module."
	"Other module."
)
const (
	Review Mode = "Do a code review."
	model = "Big model."
	rules = "Be brief¶."
)
const system string = ~You are careful¶.~
type T struct {
	Name string ~Some tag.~
}
var byMode = map[string]string{
	"Code review.": "Review it¶.",
}
func prompt(mode string) (string, error) {
	text := "You are an agent¶. " +
		"Be brief."
	if mode == "Code review." || "Code review." != mode || mode == Review || slices.Contains([]string{"Code review."}, mode) {
		text += "Only read files¶."
	} else if strings.HasPrefix(mode, "Code review.") {
		return "", fmt.Errorf("This mode is unknown: %s.", mode)
	} else {
		return "Be terse¶.", errors.New("This mode is unknown.")
	}
	if extra := find(); extra != nil {
		b.WriteString("Mind the extras¶.")
	}
	switch mode {
	case "Code review.", "Deep review.":
		b.WriteString("No edits¶")
	case "Other review.":
		text = "Plan first¶."
	default:
		panic("This mode is unknown.")
	}
	for _, rule := range []string{"Ask first¶."} {
		fmt.Fprintf(&b, "Use %s well¶", rule)
	}
	text += byMode["Code review."] + os.Getenv("Code review.") + strings.Join([]string{"Then act¶."}, " And also. ")
	text += strings.ReplaceAll(~Run 'make'¶.~, "Old words.", "New words.") + strings.TrimSpace(~간결하게 답하세요¶~)
	data, _ := os.ReadFile("My prompts.")
	log.Printf("Built the prompt.")
	fmt.Fprintln(os.Stderr, "Built the prompt.")
	send([]Message{{Role: "system", Content: "Answer¶"}})
	return text, nil
}
func short() string {
	return "Be short¶"
}
`,
}

func partsOf(name, code string) ([]slot, error) {
	return Spec{File: name, Region: "s"}.find(file{name: name, text: inRegion(name, strings.ReplaceAll(code, "~", "`"))})
}

func TestOnlyPromptTextIsEditable(t *testing.T) {
	for name, code := range sources {
		plain := strings.ReplaceAll(code, "¶", "")
		slots, err := partsOf(name, plain)
		if err != nil {
			t.Fatal(err)
		}
		var marks []int
		for text := inRegion(name, code); strings.Contains(text, "¶"); text = strings.Replace(text, "¶", "", 1) {
			marks = append(marks, strings.Index(text, "¶"))
		}
		f := file{name: name, text: inRegion(name, plain)}
		for _, s := range slots {
			count := len(marks)
			marks = slices.DeleteFunc(marks, func(at int) bool { return s.start <= at && at <= s.end })
			if len(marks) != count-1 {
				t.Error(f.errorf(s.start, "%q is editable", s.Text))
			}
		}
		for _, at := range marks {
			t.Error(f.errorf(at, "the string that ends in %q is not editable", f.text[at-12:at]))
		}
	}
}

func TestARegionAroundOneString(t *testing.T) {
	for code, editable := range map[string]bool{
		`P = "concise"`:                    true,
		`P = ""`:                           true,
		`"""Looks up an order."""`:         true,
		`def f(system="Be brief."): pass`:  true,
		`if mode == "Code review.": pass`:  false,
		`raise ValueError("It is wrong.")`: false,
		`P = load_prompt("Reviewer")`:      false,
		`A, B = "review", "plan"`:          false,
	} {
		slots, err := partsOf("a.py", code)
		if !editable {
			wantError(t, err, "look like code")
		} else if len(slots) != 1 || slots[0].Name != "a.py#s" {
			t.Errorf("%s: got %v, %v", code, slots, err)
		}
	}
}
