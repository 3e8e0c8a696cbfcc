package prompts

import (
	"slices"
	"strings"
)

// ownerOf names the function that a string stands in or, outside any, its constant. It may be "".
func (t tree) ownerOf(n *node) string {
	if t.python {
		return t.pythonOwner(n)
	}
	var constant string
	for ; n.parent != nil; n = n.parent {
		head, _ := around(n, ";")
		if n.text == "{" && t.isBlock(n) {
			if name := t.functionOf(head); name != "" {
				return name
			}
		}
		if name, assigned := t.nameOf(head); assigned && t.isBlock(n.parent) {
			constant = name
		}
	}
	return constant
}

// functionOf returns the name of the function whose body follows head, or "".
func (t tree) functionOf(head []*node) string {
	if len(head) == 0 || t.golang() && head[0].text != "func" {
		return ""
	}
	if i := slices.IndexFunc(head, func(n *node) bool { return n.is("func function") }); i >= 0 {
		name := head[i].sibling(1)
		if name.text == "*" || t.golang() && name.text == "(" && name.sibling(2).text == "(" {
			name = name.sibling(1) // past a generator's star, or a method's receiver
		}
		if name.isName() {
			return name.text
		}
	}
	if has(head, "function") || head[len(head)-1].text == "=>" {
		if !has(head, "const let var") {
			head, _ = around(head[len(head)-1], ", ;") // a field of an object
		}
		name, _ := t.nameOf(head)
		return name
	}
	for _, n := range slices.Backward(head) {
		if name := n.sibling(-1); t.javaScript() && n.text == "(" && name.isName() && !name.is("while switch catch with") {
			return name.text // a method
		} else if n.is("( else") {
			break
		}
	}
	return ""
}

// pythonOwner goes up through the statements that are less indented than the string's.
func (t tree) pythonOwner(n *node) string {
	for n.parent.parent != nil {
		n = n.parent
	}
	head, _ := around(n, ";")
	first := append(slices.Clip(head), n)[0]
	var constant string
	if has(head, "= +=") && first.isName() {
		constant = first.text
	}
	indent := t.column(first) + 1
	for _, s := range slices.Backward(n.parent.children[:first.index+1]) {
		if s.index > 0 && s.sibling(-1).text != ";" || s.text == ";" || t.column(s) >= indent {
			continue
		}
		if indent = t.column(s); s.text == "async" {
			s = s.sibling(1)
		}
		switch name := s.sibling(1).text; {
		case s.text == "def" && name == "__init__":
			constant = ""
		case s.text == "def":
			return name
		case s.text == "class":
			return strings.TrimSuffix(name+"."+constant, ".")
		case indent == 0:
			return constant
		}
	}
	return constant
}

func (t tree) column(n *node) int { return n.at - 1 - strings.LastIndexAny(t.src[:n.at], "\r\n") }
