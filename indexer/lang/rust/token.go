package rust

import (
	"strings"

	"mars/internal/lazy"
)

// A token is a word, a literal or a sign, or a pair of brackets with all that they hold.
type token struct {
	text  string  // for brackets, the opening one
	group []token // what the brackets hold
	line  int     // as in nominal.Context.Lines
	glued bool    // no space stands before it, so that two signs may be one operator
}

var closing = map[string]string{"(": ")", "[": "]", "{": "}"}

func (t token) isGroup() bool { return closing[t.text] != "" }

func (t token) isWord() bool { return t.text != "" && isWordByte(t.text[0]) && !t.isLiteral() }

func (t token) isLiteral() bool {
	return t.text != "" && ('0' <= t.text[0] && t.text[0] <= '9' || strings.HasSuffix(strings.TrimRight(t.text, "#"), `"`) ||
		len(t.text) > 2 && strings.HasSuffix(t.text, "'"))
}

func isWordByte(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

var (
	quoted    = lazy.Regexp(`^(?:[bc]?"(?s:[^"\\]|\\.)*"|b?'(?:[^'\\]|\\.[^']*)')`)
	rawString = lazy.Regexp(`^[bc]?r(#*)"`)
)

// lexer splits text that has already parsed as Rust, so it checks nothing.
type lexer struct {
	rest   string
	line   int
	origin func(line int) int
}

// tokens reads up to the bracket that closes the current group, or to the end.
func (l *lexer) tokens() (list []token) {
	for glued := false; l.rest != ""; {
		t := token{line: l.origin(l.line), glued: glued}
		length, isToken := nextToken(l.rest)
		t.text, l.rest, glued = l.rest[:length], l.rest[length:], isToken
		l.line += strings.Count(t.text, "\n")
		switch {
		case strings.HasPrefix(t.text, "///"): // a macro sees it as an attribute
			list = append(list, token{text: "#", line: t.line})
			t.text, t.group = "[", []token{{text: "doc", line: t.line}}
		case !isToken:
			continue
		case t.text == ")" || t.text == "]" || t.text == "}":
			return list
		case t.isGroup():
			t.group = l.tokens()
		}
		list = append(list, t)
	}
	return list
}

// nextToken returns the length of what starts a text. That is no token if it is a space or a comment.
func nextToken(text string) (length int, isToken bool) {
	through := func(from int, end string) int {
		if at := strings.Index(text[from:], end); at >= 0 {
			return from + at + len(end)
		}
		return len(text)
	}
	start := text[:min(len(text), 2)]
	switch {
	case text[0] <= ' ':
		return 1, false
	case start == "//":
		return through(0, "\n"), false
	case start == "/*":
		return through(2, "*/"), false
	case start == "::", start == "=>", start == "->":
		return 2, true
	}
	if strings.ContainsAny(text[:min(len(text), 3)], `"'#`) {
		if m := rawString().FindStringSubmatch(text); m != nil {
			return through(len(m[0]), `"`+m[1]), true
		}
		if literal := quoted().FindString(text); literal != "" {
			return len(literal), true
		}
	}
	if length = 1; start == "r#" {
		length = 2
	}
	for (text[0] == '\'' || isWordByte(text[0])) && length < len(text) && isWordByte(text[length]) {
		length++
	}
	return length, true
}

// printer writes tokens as source, and starts a new line wherever their origin changes.
type printer struct {
	text  strings.Builder
	lines []int // the origin of each line
}

func (p *printer) print(tokens []token) {
	for _, t := range tokens {
		p.write(t)
		if t.isGroup() {
			p.print(t.group)
			p.write(token{text: closing[t.text], line: p.lines[len(p.lines)-1]})
		}
	}
}

func (p *printer) write(t token) {
	switch {
	case len(p.lines) == 0:
		p.lines = append(p.lines, t.line)
	case p.lines[len(p.lines)-1] != t.line:
		p.text.WriteByte('\n')
		p.lines = append(p.lines, t.line)
	case !t.glued || isWordByte(t.text[0]) && isWordByte(p.text.String()[p.text.Len()-1]):
		p.text.WriteByte(' ')
	}
	p.text.WriteString(t.text)
	for range strings.Count(t.text, "\n") {
		p.lines = append(p.lines, t.line)
	}
}
