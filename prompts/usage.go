package prompts

import (
	"slices"
	"strings"
)

// A usage is what the code around a string, or around a variable, does with it.
type usage struct {
	need need
	// matched reports that the program compares it, or looks something up by it.
	matched bool
	// name is the nearest variable, argument or field that holds it, and variable the outermost.
	name, variable string
	// listed reports that it is an item of a list; keyed, the value of a field.
	listed, keyed bool
	// passed reports that a function has taken it, so that what is compared further out is the result.
	passed bool
	// resultMatched reports such a comparison, which leaves open what the function does with it.
	resultMatched bool
}

func (u *usage) require(n need) { u.need = max(u.need, n) }

func (u *usage) match() { u.need, u.matched, u.resultMatched = never, !u.passed, u.passed }

// needOf returns what a string must look like to be prompt text, by what the program does with it.
func (t tree) needOf(n *node) need {
	u := t.usageOf(n)
	if t.isMatchedElsewhere(n) {
		return never
	}
	if u.need < alone && u.variable != "" && !u.keyed && t.isOnlyCode(u) {
		return alone
	}
	if u.need == phrase && u.variable != "" && !u.keyed && n.sibling(-1).is("= :=") && n.sibling(1).text != "+" {
		return clause // it may be one of an enum's values
	}
	return u.need
}

// mostUses bounds the places that are read for one name or text.
const mostUses = 100

// isMatchedElsewhere reports that the file compares a string with the text of n,
// or has it as a key. The value may get there by any way, so the two must stay equal.
func (t tree) isMatchedElsewhere(n *node) bool {
	text := n.value()
	same := t.values[text]
	return strings.TrimSpace(text) != "" && slices.ContainsFunc(same[:min(len(same), mostUses)], func(o *node) bool { return t.usageOf(o).matched })
}

// isOnlyCode reports that the variable of u is matched somewhere in the file,
// or that all its uses there are such as logging it. One that is named as a
// prompt may well be logged here and sent from another file.
func (t tree) isOnlyCode(u usage) bool {
	uses := t.names[u.variable]
	code, other := false, false
	for _, n := range uses[:min(len(uses), mostUses)] {
		before, after := n.sibling(-1), n.sibling(1)
		if after.text == "+=" {
			return false // text that is built up is no constant
		}
		if after.is("= :=") || before.is("const let var") || !t.python && after.text == ":" && before.text != "case" || isEmptinessTest(n) {
			continue
		}
		use := t.usageOf(n)
		searched := before.text == "in" || after.text == "." // it is what is looked in
		if use.matched && (u.listed || !searched || t.python && n.sibling(2).text == "join") {
			return true
		}
		isCode := use.need == never && !use.matched && !use.resultMatched
		code, other = code || isCode, other || !isCode
	}
	return code && !other && !namesPrompt(u.variable)
}

func isEmptinessTest(n *node) bool {
	after, other := n.sibling(1), n.sibling(2)
	if !after.is(comparisons) {
		return n.sibling(-1).is("if not") && !after.is(". [") || after.text == "?"
	}
	return other.is("None nil null undefined not") || other.text == `"` && len(other.chain[0].units) == 0
}

const (
	comparisons = "== != === !== <= >= in is not instanceof"
	// boundaries end an operand, which for this purpose takes in + and %.
	boundaries = comparisons + " , ; : ? = += := => && || ?? if else and or for return yield case range of"
	// lookups are the methods and functions that search or compare.
	lookups = "get getenv lookupenv has includes contains containsany indexof lastindexof index find rfind count startswith endswith hasprefix hassuffix " +
		"equal equals equalfold localecompare match matchall matchstring fullmatch search test pop setdefault remove delete getattr hasattr setattr hasownproperty " +
		"split rsplit splitn partition rpartition cut cutprefix cutsuffix replace replaceall sub strip lstrip rstrip trim trimleft trimright trimprefix trimsuffix " +
		"removeprefix removesuffix switch"
)

// usageOf follows a value outward, through each bracket around it, up to its statement.
func (t tree) usageOf(n *node) usage {
	var u usage
	for depth := 0; u.need < never; depth++ {
		t.readOperand(&u, n)
		if t.isBlock(n.parent) {
			t.readStatement(&u, n)
			break
		}
		if t.python && describesParameter(u, n) {
			break
		}
		if t.readBracket(&u, n); depth > maxNesting {
			u.require(never)
		}
		n = n.parent
	}
	u.require(needFor(u.name))
	return u
}

// describesParameter reports what a tool's schema says of a parameter, which is
// prose although it stands in a type or a default.
func describesParameter(u usage, n *node) bool {
	switch n.parent.sibling(-1).text {
	case "Field":
		return u.name == "description"
	case "Annotated":
		return n.sibling(-1).text == "," && n.text == `"` || u.name == "description"
	}
	return false
}

// around returns the nodes on either side of n, in its bracket, up to the nearest of some tokens.
func around(n *node, ends string) (before, after []*node) {
	all := n.parent.children
	start, end := n.index, n.index+1
	for start > 0 && !all[start-1].is(ends) {
		start--
	}
	for end < len(all) && !all[end].is(ends) {
		end++
	}
	return all[start:n.index], all[n.index+1 : end]
}

func has(nodes []*node, texts string) bool {
	return slices.ContainsFunc(nodes, func(n *node) bool { return n.is(texts) })
}

// readOperand reads the operators on both sides of n, and the name that it is given.
func (t tree) readOperand(u *usage, n *node) {
	before, after := around(n, boundaries)
	left, right := n.sibling(-len(before)-1), n.sibling(len(after)+1)
	item, _ := around(n, ", ;")
	choice := !t.python && has(item, "?")
	switch {
	case left.is("in of range") && (has(item, "for") || n.parent.sibling(-1).text == "for") && !has(item, "if"):
		u.require(sentence)
	case left.is(comparisons), right.is(comparisons), left.text == "case", right.text == "?", t.python && left.text == "if":
		u.match()
	case right.text == ":" && !choice && (n.text == `"` || !t.isBlock(n.parent)):
		u.match() // a key
	case t.searches(n):
		u.match()
	case n.text == `"` && (n.sibling(-1).is("| < > as") || n.sibling(1).is("| < >") || t.isTagged(n)):
		u.require(never) // a type
	}
	if name, assigned := t.nameOf(item); name != "" {
		if u.name == "" {
			u.name = name
		}
		u.keyed = u.keyed || !assigned || !t.isBlock(n.parent)
		if assigned && t.isBlock(n.parent) {
			u.variable = name
		}
	}
}

// searches reports that a method is called on n that looks in it, or joins with it.
func (t tree) searches(n *node) bool {
	if !n.sibling(1).is(". ?.") || n.text == "(" && n.sibling(-1).isOperand() && !n.sibling(-1).is("Set") {
		return false
	}
	method := strings.ToLower(n.sibling(2).text)
	return oneOf(method, "has includes indexof index count startswith endswith localecompare") || t.python && method == "join"
}

// isTagged reports a struct's tag, a module's name, or a template for something like SQL.
func (t tree) isTagged(n *node) bool {
	tag := n.sibling(-1)
	textual := t.javaScript() && (keepsText(tag.text) || namesPrompt(tag.text) || tag.is("raw md markdown"))
	return tag.isOperand() && !textual
}

// nameOf returns the name that the start of an item gives its value, and whether by an assignment.
func (t tree) nameOf(item []*node) (name string, assigned bool) {
	i := slices.IndexFunc(item, func(n *node) bool { return n.is("= += := :") })
	if i < 1 || has(item[:i], "? lambda if elif else case default") && item[i].text == ":" {
		if i >= 0 && !has(item[:i], "?") {
			return t.nameOf(item[i+1:])
		}
		return "", false
	}
	target := item[i-1]
	if declared := slices.IndexFunc(item[:i-1], func(n *node) bool { return n.is("const var") }); declared >= 0 {
		target = item[declared+1]
	} else if t.golang() && i == 2 && item[0].isName() && target.isName() {
		target = item[0] // a name and its type, in a group of constants
	}
	if target.text == "[" {
		target = target.last()
	}
	name = target.text
	if target.text == `"` {
		name = textOf(target.chain[0].units)
	}
	return name, has(item[i:], "= += :=")
}

// isBlock reports that a node holds statements.
func (t tree) isBlock(n *node) bool {
	if n.parent == nil || t.python {
		return n.parent == nil
	}
	before := n.sibling(-1)
	if t.golang() && n.text == "(" {
		return before.is("const var import")
	}
	if n.text != "{" {
		return false
	}
	if t.javaScript() {
		head, _ := around(n, ";")
		label := before.text == ":" && len(head) > 0 && head[0].is("case default")
		return label || before.isOperand() || before.is("=> > else ; {") || before == nothing && t.isBlock(n.parent)
	}
	head, _ := around(n, ";")
	composite := n.sibling(-2).text == "[" && (n.sibling(1).is("{ ,") || !has(head, "func"))
	return !composite && (before.text == "(" || has(head, "func if for switch select else struct") && !before.is("{ ,"))
}

// readStatement reads the statement that n stands in.
func (t tree) readStatement(u *usage, n *node) {
	before, after := around(n, ";")
	head := append(slices.Clip(before), n)[0]
	var outer []*node
	if n.parent.parent != nil {
		outer, _ = around(n.parent, ";")
	}
	condition := head.is("if elif while match switch") && (t.python && !has(before, ":") && has(after, ":") || t.golang() && has(after, "{"))
	typed := head.is("type export declare") && has(before, "type") && !has(before, "const let var")
	annotation := t.javaScript() && has(before, ":") && !has(before, "= ? return case default")
	switch {
	case head.text == "case" && !has(before, ":"):
		u.match()
	case condition, typed, annotation, has(before, "raise throw assert import"), has(outer, "enum interface import"):
		u.require(never)
	case n.text == `"` && (len(before) == 0 || t.python && n.sibling(-1).text == ":") && len(after) == 0:
		u.require(alone) // a docstring or a directive
	}
}

// readBracket reads the bracket that n stands in.
func (t tree) readBracket(u *usage, n *node) {
	bracket := n.parent
	item, _ := around(n, ",")
	applied := bracket.sibling(-1).isOperand() || bracket.sibling(-1).text == "?."
	switch {
	case bracket.text == "[" && applied, n.index == 0 && isEntry(bracket):
		u.match()
	case t.javaScript() && has(item, "=") && !has(item, "=>"), t.python && bracket.sibling(-2).text == "def":
		u.require(alone) // a default
	case t.javaScript() && bracket.text == "(" && has(item, ":") && !has(item, "? =>"):
		u.require(never) // a parameter's type
	case bracket.text == "(" && applied:
		t.readCall(u, n)
	case bracket.text != "(" || has(bracket.children, ","):
		u.listed = true
	}
}

// isEntry reports a pair in a list that a map is made from.
func isEntry(pair *node) bool {
	list := pair.parent
	if pair.sibling(-1).isOperand() || !has(pair.children, ",") || !list.is("[ (") || list.parent.text != "(" {
		return false
	}
	function, _ := around(list.parent, "; = : (")
	return has(function, "Map fromEntries dict OrderedDict")
}

// readCall reads the call that n is an argument of.
func (t tree) readCall(u *usage, n *node) {
	call := n.parent
	function := call.sibling(-1).text
	name, owner := strings.ToLower(function), ""
	if call.sibling(-2).is(". ?.") {
		owner = call.sibling(-3).text
	}
	earlier, _ := around(n, ";")
	switch subject := owner == "strings" && !has(earlier, ","); {
	case isForPeople(owner, function), has(earlier, "Stderr Stdout"), oneOf(owner, "re regexp os path filepath fs subprocess exec shlex z flag"):
		u.require(never)
	case subject && (name == "join" || strings.HasPrefix(name, "trim") || strings.HasPrefix(name, "replace")):
	case oneOf(name, lookups) && has(earlier, ",") && !oneOf(owner, "strings slices bytes"):
		u.require(alone) // a default or a replacement, which a variable with prompt text can be
	case oneOf(name, lookups), name == "join" && !u.listed && owner != `"`:
		u.match()
	case oneOf(name, "open path require import regexp symbol fetch url enum readfile readfilesync execute strftime"):
		u.require(never)
	case keepsText(function), needFor(u.name) == anyWord, u.name == "messages":
	case !namesPrompt(function):
		u.require(sentence)
	case strings.HasSuffix(function, "Message"):
		u.require(clause)
	default:
		u.require(selector)
	}
	u.passed = true
}

// keepsText reports a function that is known to build text from its arguments.
func keepsText(function string) bool {
	return oneOf(strings.ToLower(function), "append extend insert push unshift concat join map dedent outdent stripindent cleandoc trimspace "+
		"sprintf sprint sprintln fprintf fprint fprintln write writestring template from_template from_messages str string")
}

// isForPeople reports a call that logs, prints or makes an error.
func isForPeople(owner, function string) bool {
	called := nameWords(function)
	named := func(list string) func(string) bool { return func(w string) bool { return among(w, list) } }
	return slices.ContainsFunc(nameWords(owner), named("log logger logging slog console error warning stderr stdout")) ||
		len(called) > 0 && (among(called[len(called)-1], "error errorf exception") ||
			oneOf(called[0], "log logf print printf println debug debugf info infof warn warnf warning critical fatal fatalf panic panicf exit assert echo alert input"))
}
