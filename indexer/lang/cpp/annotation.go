package cpp

import (
	"bytes"
	"slices"
	"strings"
	"text/scanner"

	"mars/indexer/lang/nominal"
)

// Macros such as EXPORT and GUARDED_BY(mu) stand where the grammars allow nothing, and can derail
// the parse of a whole class. Outside function bodies they are told by their capitals and their
// position, and blanked before parsing.

type token struct {
	text        string
	start, line int
	isWord      bool
}

// tokenize drops comments, and directives too if asked.
func tokenize(src string, directives bool) []token {
	var s scanner.Scanner
	s.Init(strings.NewReader(src))
	s.Error = func(*scanner.Scanner, string) {}
	s.Mode = scanner.ScanIdents | scanner.ScanInts | scanner.ScanChars | scanner.ScanStrings | scanner.ScanComments | scanner.SkipComments
	tokens := make([]token, 0, len(src)/8)
	line, skipped := 0, 0 // the last line with a token, and the last that belongs to a directive
	for kind := s.Scan(); kind != scanner.EOF; kind = s.Scan() {
		switch {
		case s.Line <= skipped:
			if kind == '\\' {
				skipped = s.Line + 1
			}
		case kind == '#' && s.Line > line && !directives:
			skipped = s.Line
		case kind != '\\':
			tokens = append(tokens, token{src[s.Offset:s.Pos().Offset], s.Offset, s.Line, kind == scanner.Ident})
		}
		line = s.Line
	}
	return tokens
}

// A removal is a macro that was blanked, with its arguments.
type removal struct {
	text string
	line int
}

type plainSource struct {
	source       []byte
	removed      []removal
	looksLikeCPP bool
}

// blanker follows the declarations of a file through its tokens.
type blanker struct {
	plainSource
	text      string
	tokens    []token
	statement []token // so far, less what was blanked and what stands in parentheses
	records   []bool  // for each open brace, whether it is a class's
}

func withoutAnnotations(src []byte) plainSource {
	b := &blanker{text: string(src)}
	b.source, b.tokens = src, tokenize(b.text, false)
	for i := 0; i < len(b.tokens); i++ {
		t := b.tokens[i]
		if next := b.at(i + 1); t.text == "namespace" || t.text == "template" && next.text == "<" || t.text == "class" && next.isWord ||
			t.text == ":" && next.text == ":" && next.start == t.start+1 {
			b.looksLikeCPP = true
		}
		switch {
		case t.text == ";", t.text == ":" && len(b.statement) == 1 && slices.Contains([]string{"public", "private", "protected"}, b.statement[0].text):
			b.statement = b.statement[:0]
		case t.text == "{" || t.text == "}":
			i = b.brace(i)
		case t.text == "(":
			i = b.closing(i)
			b.statement = append(b.statement[:min(len(b.statement), maxStatement)], b.at(i))
		case isMacroName(t.text) && b.isAnnotation(i):
			i = b.blank(i)
		case len(b.statement) < maxStatement:
			b.statement = append(b.statement, t)
		}
	}
	return b.plainSource
}

// maxStatement bounds the tokens of one declaration that are looked back on.
const maxStatement = 64

func (b *blanker) at(i int) token {
	if i < len(b.tokens) {
		return b.tokens[i]
	}
	return token{start: len(b.text)}
}

func (b *blanker) has(words ...string) bool {
	return slices.ContainsFunc(b.statement, func(t token) bool { return slices.Contains(words, t.text) })
}

// closing returns the position of the bracket that closes the one at i.
func (b *blanker) closing(i int) int {
	open, shut, depth := b.tokens[i].text, ")", 0
	if open == "{" {
		shut = "}"
	}
	for ; i < len(b.tokens); i++ {
		switch b.tokens[i].text {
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
	case b.tokens[i].text == "}":
		b.records = b.records[:max(len(b.records)-1, 0)]
	case b.has(")", "enum") || b.has("=") && !b.has("template") || !b.has("namespace", "extern", "class", "struct", "union"):
		i = b.closing(i)
	default:
		b.records = append(b.records, !b.has("namespace", "extern"))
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
	if end >= len(b.tokens) {
		return false
	}
	next, after := b.at(end+1), b.at(end+2)
	var before token
	if n := len(b.statement); n > 0 {
		before = b.statement[n-1]
	}
	switch before.text {
	case "class", "struct", "union": // class EXPORT Name {
		return next.isWord && next.text != "final" && (after.text == "{" || after.text == ":" || after.text == "final" || isMacroName(next.text) && after.isWord)
	case "", "static", "extern", "inline", "virtual", "explicit":
		declares := next.isWord && (after.isWord || after.text == "*" || after.text == "&" || after.text == "<" || next.text == "std" || next.text == "template")
		inRecord := len(b.records) > 0 && b.records[len(b.records)-1]
		alone := before.text == "" && next.line != b.at(end).line && !strings.Contains("{;:", next.text) || next.text == ""
		return declares || alone && (end > i || inRecord || !next.isWord)
	case ")", "override", "noexcept", "final": // void f() LOCKS(mu);
		return !b.has("=")
	case "const":
		return b.has(")") && !b.has("=")
	}
	// int count GUARDED_BY(mu);
	return end > i && before.isWord && len(b.statement) > 1 && (next.text == ";" || next.text == "=") && strings.Contains(b.tokens[i].text, "_BY")
}

func (b *blanker) blank(i int) int {
	end := b.end(i)
	from, to := b.tokens[i].start, b.tokens[end].start+len(b.tokens[end].text)
	if len(b.removed) == 0 {
		b.source = bytes.Clone(b.source)
	}
	b.removed = append(b.removed, removal{b.text[from:to], b.tokens[i].line})
	for at := from; at < to; at++ {
		if b.source[at] != '\n' {
			b.source[at] = ' '
		}
	}
	return end
}

// annotations credits each blanked macro to the innermost symbol on its line.
func (r *reader) annotations(removed []removal) {
	owners := make([]int32, len(removed))
	for i, s := range r.Symbols[1:] {
		first, _ := slices.BinarySearchFunc(removed, s.StartLine, func(m removal, line int) int { return m.line - line })
		for ; first < len(removed) && removed[first].line <= s.EndLine; first++ {
			owners[first] = int32(i + 1)
		}
	}
	for i, m := range removed {
		r.From = owners[i]
		r.names(m.text, m.line, nil)
	}
}

// names records the uses in text that is not parsed, such as the body of a macro.
func (r *reader) names(text string, line int, params []string) {
	tokens := append(tokenize(text, true), token{})
	for i, t := range tokens {
		var before string
		if i > 0 {
			before = tokens[i-1].text
		}
		if !t.isWord || before == "#" || tokens[i+1].text == "#" || isKeyword(t.text) || slices.Contains(params, t.text) {
			continue
		}
		called, name := tokens[i+1].text == "(", r.Name(t.text, anything)
		switch {
		case before == "." || before == ">" && i > 1 && tokens[i-2].text == "-":
			name = nominal.Member(nil, t.text, nominal.Values|nominal.Functions)
		case before == ":" && i > 2 && tokens[i-2].text == ":" && tokens[i-3].isWord:
			name = nominal.Member(r.Name(tokens[i-3].text, nominal.Prefixes), t.text, anything)
		case called:
			name = r.Name(t.text, r.callable())
		}
		if called {
			r.Use(nominal.Calls, nominal.Call(name).Uncounted(), line+t.line-1)
		} else {
			r.Use(nominal.Reads, name, line+t.line-1)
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
