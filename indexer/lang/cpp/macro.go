package cpp

import (
	"slices"
	"strings"
	"sync"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// directives reads what was kept from the grammar, once the symbols around it are known.
func (r *reader) directives(p *preprocessed) {
	for _, words := range p.includes {
		name := p.text[words[1].start:words[len(words)-1].end()]
		if name[0] == '"' || name[0] == '<' {
			target := nominal.Module(name[:1] + strings.Trim(name, `"<>`))
			r.Import(r.own, nominal.Include, r.Use(nominal.Imports, target, words[0].line))
		}
	}
	for _, d := range p.definitions {
		r.define(p.text, d)
	}
	owners := make([]int32, strings.Count(p.text, "\n")+2) // the innermost symbol on each line
	for i, s := range r.Symbols[1:] {
		for line := s.StartLine; line <= min(s.EndLine, len(owners)-1); line++ {
			owners[line] = int32(i + 1)
		}
	}
	for _, tokens := range p.removed {
		r.From = owners[tokens[0].line]
		r.names(tokens, nil)
	}
	r.conditions(p, owners)
}

// maxConditions bounds the macros of enclosing conditionals that each symbol depends on.
const maxConditions = 16

// conditions makes what is declared under an #if depend on the macros that choose it. Code outside
// that #if may mean a library's declaration of the same name instead.
func (r *reader) conditions(p *preprocessed, owners []int32) {
	counts, spans := make([]int, len(r.Symbols)), sync.OnceValue(p.spans)
	for _, c := range p.conditions {
		first, mark := c.tokens[0].line, r.Mark()
		r.From = owners[first]
		for _, t := range c.tokens {
			if t.isWord && !isKeyword(t.text) {
				r.Use(nominal.Reads, r.Name(t.text, nominal.Macros), t.line)
			}
		}
		macros := r.UsesSince(mark)
		for line := first + 1; line < c.last; line++ {
			if r.From = owners[line]; r.From > 0 && r.Symbols[r.From].NameLine == line && counts[r.From] < maxConditions {
				counts[r.From] += max(len(macros), 1)
				if d := r.globals[r.From]; d != nil && (!d.Has(nominal.Private) || spans()[d.Name][0] < first || spans()[d.Name][1] > c.last) {
					d.Flags |= nominal.Fallback
				}
				for _, macro := range macros {
					r.Use(nominal.Exposes, macro, line)
				}
			}
		}
	}
}

func (r *reader) define(text string, def definition) {
	words, d := def.words, &nominal.Decl{Sort: nominal.Macros}
	name, body := words[1], words[2:]
	if def.isFallback {
		if d.Flags = nominal.Fallback; len(body) == 0 && isGuardName(name.text) {
			return
		}
	}
	s := graph.Symbol{Name: name.text, Kind: graph.KindConstant, StartLine: words[0].line, NameLine: name.line,
		EndLine: words[len(words)-1].line}
	var params []string
	end := words[len(words)-1].end()
	if shut := slices.IndexFunc(body, func(t token) bool { return t.text == ")" }); shut > 0 && body[0].text == "(" &&
		body[0].start == name.end() {
		for _, param := range body[:shut] {
			params = append(params, param.text)
		}
		s.Kind, end, body = graph.KindFunction, body[shut].end(), body[shut+1:]
	}
	s.Signature = syntax.Signature("#" + text[words[0].start:end])
	if above := linesOfCommentBefore(text[:words[0].start]); above > 0 {
		s.DocStart, s.DocEnd = s.StartLine-above, s.StartLine-1
	}
	r.open(s, d, !r.header)
	r.names(body, params)
	r.Pop()
}

func isGuardName(name string) bool {
	name = strings.TrimRight(name, "_")
	return strings.HasSuffix(name, "_H") || strings.HasSuffix(name, "_HPP") || strings.HasSuffix(name, "_INCLUDED")
}

// linesOfCommentBefore counts the lines that look like comment directly above the last line of text.
func linesOfCommentBefore(text string) (count int) {
	for end := strings.LastIndexByte(text, '\n'); end >= 0; count++ {
		start := strings.LastIndexByte(text[:end], '\n')
		line := strings.TrimSpace(text[start+1 : end])
		if !strings.HasPrefix(line, "//") && !strings.HasPrefix(line, "/*") && !strings.HasPrefix(line+" ", "* ") && line != "*/" {
			break
		}
		end = start
	}
	return count
}

// names records the uses in tokens that are not parsed, such as the body of a macro.
func (r *reader) names(tokens []token, params []string) {
	at := func(i int) string {
		if i < 0 || i >= len(tokens) {
			return ""
		}
		return tokens[i].text
	}
	for i, t := range tokens {
		if !t.isWord || at(i-1) == "#" || at(i+1) == "#" && at(i+2) == "#" || isKeyword(t.text) || slices.Contains(params, t.text) {
			continue
		}
		called, name := at(i+1) == "(", r.Name(t.text, anything)
		switch {
		case at(i-1) == "." || at(i-1) == ">" && at(i-2) == "-":
			name = nominal.Member(nil, t.text, nominal.Values|nominal.Functions)
		case at(i-1) == ":" && at(i-2) == ":" && i > 2 && tokens[i-3].isWord:
			name = nominal.Member(r.Name(at(i-3), nominal.Prefixes), t.text, anything)
		case called:
			name = r.Name(t.text, r.callable())
		}
		if called {
			r.Use(nominal.Calls, nominal.Call(name).Uncounted(), t.line)
		} else {
			r.Use(nominal.Reads, name, t.line)
		}
	}
}

func isKeyword(word string) bool {
	switch word {
	case "if", "else", "do", "while", "for", "switch", "case", "default", "break", "continue", "return", "goto", "sizeof", "defined",
		"void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "const", "volatile", "static", "extern",
		"inline", "struct", "union", "enum", "typedef", "class", "template", "typename", "auto", "new", "this", "true", "false":
		return true
	}
	return false
}

// macroFunction reads a function whose header is a macro, as the cases of most test frameworks are.
func (r *reader) macroFunction(macro, arguments, whole, body syntax.Node) {
	var parts []string
	for argument := range arguments.Children() {
		parts = append(parts, strings.Trim(argument.Text(), `"`))
	}
	s := nominal.Place(graph.KindFunction, macro, whole, body)
	if s.EndLine = body.EndLine(); len(parts) > 0 {
		s.Name = parts[0]
	}
	isTest := strings.Contains(strings.ToUpper(macro.Text()), "TEST") || macro.Text() == "SCENARIO"
	inSuite := isTest && len(parts) == 2 && !strings.HasPrefix(arguments.First().Text(), `"`)
	if isTest {
		s.Flags = graph.TestCase
	}
	if inSuite {
		s.Name += "." + strings.Trim(parts[1], `"`)
	}
	r.open(s, &nominal.Decl{Sort: nominal.Functions, Flags: nominal.Variadic}, isTest)
	defer r.Pop()
	r.EnterBody()
	r.Use(nominal.Calls, nominal.Call(r.Name(macro.Text(), nominal.Macros)), macro.Line())
	if inSuite && macro.Text() != "TEST" { // the body is a method of the fixture
		r.This = nominal.Held(r.Use(nominal.Reads, r.Name(parts[0], nominal.AnyType), macro.Line()))
		r.EnterReceiver(r.This)
	}
	r.expr(body)
}

// sibling reads n, with the block after it if the two are a macro and its body, and returns the last node read.
func (r *reader) sibling(n syntax.Node) syntax.Node {
	if call, body := n.First(), n.Next(); !r.InBody && body.Kind() == "compound_statement" && call.Kind() == "call_expression" {
		r.macroFunction(call.Field("function"), call.Field("arguments"), n, body)
		return body
	}
	r.expr(n)
	return n
}
