package cpp

import (
	"slices"
	"strings"
)

// Macros such as EXPORT and GUARDED_BY(mu) stand where the grammars allow nothing, and can derail
// the parse of a whole class. Outside function bodies they are told by their capitals and their
// position, and blanked before parsing.

// blanker follows the declarations of a file through its tokens.
type blanker struct {
	*preprocessed
	statement []token   // so far, less what was blanked and what stands in parentheses
	records   [][]token // for each open brace, the header of its class, or nil
}

func (p *preprocessed) removeAnnotations() {
	p.removeTags()
	b := &blanker{preprocessed: p}
	for i := 0; i < len(b.code); i++ {
		t := b.code[i]
		if next := b.at(i + 1); t.text == "namespace" || t.text == "template" && next.text == "<" || t.text == "class" && next.isWord ||
			t.text == ":" && next.text == ":" && next.start == t.start+1 {
			b.looksLikeCPP = true
		}
		switch {
		case t.text == ";",
			t.text == ":" && len(b.statement) == 1 && slices.Contains([]string{"public", "private", "protected"}, b.statement[0].text):
			b.statement = b.statement[:0]
		case t.text == ">" && b.has("template") && b.count("<") == b.count(">")+1: // what it declares starts here
			b.statement = b.statement[:0]
		case isMacroName(t.text) && b.has("template") && b.end(i) > i && b.at(b.end(i)+1).text == ">": // ENABLE_IF(...), as a parameter
			end := b.end(i)
			b.remove(b.code[i : end+1])
			copy(b.source[t.start:], "int")
			i = end
		case t.text == "operator" && b.has(":") && b.at(i+1).isWord:
			b.unspecify()
			b.statement = append(b.statement, t)
		case t.text == "{" || t.text == "}":
			i = b.brace(i)
		case t.text == "(":
			if isMacroName(b.at(i+1).text) && b.at(i+2).text == "*" && b.at(i+4).text == ")" && b.at(i+5).text == "(" { // (CALLBACK *f)(void)
				b.remove(b.code[i+1 : i+2])
			}
			i = b.closing(i)
			b.statement = append(b.statement[:min(len(b.statement), maxStatement)], b.at(i))
		case isMacroName(t.text) && b.isAnnotation(i):
			end := b.end(i)
			b.remove(b.code[i : end+1])
			i = end
		case isMacroName(t.text) && len(b.statement) == 0 && strings.HasPrefix(b.at(i+2).text, `"`): // TEST_CASE("name") {
			if end := b.end(i); b.at(end+1).text == "{" && b.text[b.at(end).end()] == ' ' {
				b.source[b.at(end).end()] = ';'
			}
			b.statement = append(b.statement, t)
		case isMacroName(t.text) && b.wrapsDeclaration(i): // UNUSED(static void f(void)) {
			b.remove(b.code[i : i+2])
			b.blank(b.code[b.end(i):][:1])
			i++
		case len(b.statement) < maxStatement:
			b.statement = append(b.statement, t)
		}
	}
}

// maxStatement bounds the tokens of one declaration that are looked back on.
const maxStatement = 64

func (b *blanker) at(i int) token {
	if i < len(b.code) {
		return b.code[i]
	}
	return token{start: len(b.text)}
}

func (b *blanker) has(words ...string) bool {
	return slices.ContainsFunc(b.statement, func(t token) bool { return slices.Contains(words, t.text) })
}

func (b *blanker) count(text string) (n int) {
	for _, t := range b.statement {
		if t.text == text {
			n++
		}
	}
	return n
}

// unspecify blanks what makes the grammar take `inline A::operator bool()` for a function named bool.
func (b *blanker) unspecify() {
	for i, t := range b.statement {
		if t.text == "inline" || t.text == "constexpr" {
			b.blank(b.statement[i : i+1])
		}
	}
}

// closing returns the position of the bracket that closes the one at i.
func (b *blanker) closing(i int) int {
	open, shut, depth := b.code[i].text, ")", 0
	if open == "{" {
		shut = "}"
	}
	for ; i < len(b.code); i++ {
		switch b.code[i].text {
		case open:
			depth++
		case shut:
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return i
}

// brace steps into a class or a namespace, and over any other block.
func (b *blanker) brace(i int) int {
	switch {
	case b.code[i].text == "}":
		b.records = b.records[:max(len(b.records)-1, 0)]
	case b.has(")", "enum") || b.has("=") || !b.has("namespace", "extern", "class", "struct", "union"):
		i = b.closing(i)
	case b.has("namespace", "extern"):
		b.records = append(b.records, nil)
	default:
		b.records = append(b.records, slices.Clone(b.statement))
	}
	b.statement = b.statement[:0]
	return i
}

func isMacroName(word string) bool {
	return len(word) > 2 && strings.Trim(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == "" && word[0] > '9'
}

// end returns the position of the last token of the macro at i.
func (b *blanker) end(i int) int {
	if b.at(i+1).text == "(" {
		return b.closing(i + 1)
	}
	return i
}

func (b *blanker) isAnnotation(i int) bool {
	end := b.end(i)
	if end >= len(b.code) {
		return false
	}
	next, after := b.at(end+1), b.at(end+2)
	var before token
	if n := len(b.statement); n > 0 {
		before = b.statement[n-1]
	}
	switch before.text {
	case "class", "struct", "union": // class EXPORT Name {
		return next.isWord && next.text != "final" &&
			(after.text == "{" || after.text == ":" || after.text == "final" || isMacroName(next.text) && after.isWord)
	case "", "static", "extern", "inline", "virtual", "explicit", "friend", "constexpr":
		past := b.pastName(end + 1)
		declares := next.isWord &&
			(past.isWord || past.text == "*" || past.text == "&" || past.text == "<" || next.text == "std" || next.text == "template")
		inRecord := len(b.records) > 0 && b.records[len(b.records)-1] != nil
		if inRecord && (next.text == "~" || after.text == "(" &&
			slices.ContainsFunc(b.records[len(b.records)-1], func(t token) bool { return t.text == next.text })) {
			return true // before a destructor or a constructor
		}
		alone := before.text == "" && next.line != b.at(end).line && !strings.Contains("{;:", next.text) || next.text == ""
		return declares || alone && (end > i || inRecord || !next.isWord)
	case ")", "override", "noexcept", "final": // void f() LOCKS(mu);
		return !b.has("=")
	case "const":
		return b.has(")") && !b.has("=")
	}
	if end == i { // int CALLBACK f(void)
		return (before.isWord || before.text == "*") && next.isWord && after.text == "(" && next.text != "operator" && !b.has("=", "typedef", ":")
	}
	// int count GUARDED_BY(mu);
	return before.isWord && len(b.statement) > 1 && (next.text == ";" || next.text == "=") && strings.Contains(b.code[i].text, "_BY")
}

// pastName returns the token after the name that starts at i, which may be qualified.
func (b *blanker) pastName(i int) token {
	for b.at(i+1).text == ":" && b.at(i+2).text == ":" && b.at(i+3).text != "operator" {
		i += 3
	}
	return b.at(i + 1)
}

func (b *blanker) wrapsDeclaration(i int) bool {
	end := b.end(i)
	return len(b.statement) == 0 && end > i && end < len(b.code) && b.at(i+2).isWord && b.at(i+3).isWord && b.at(end-1).text == ")"
}

// removeTags makes an expression of the `struct T` that a macro takes, as container_of does.
func (p *preprocessed) removeTags() {
	for i := 1; i+2 < len(p.code); i++ {
		if tag := p.code[i].text; (tag == "struct" || tag == "union") && p.code[i-1].text == "," &&
			(p.code[i+2].text == "," || p.code[i+2].text == ")") {
			p.blank(p.code[i : i+1])
		}
	}
}
