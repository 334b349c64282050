package swift

import (
	"fmt"
	"strings"

	"mars/indexer/lang"
)

type tokenKind uint8

const (
	absent tokenKind = iota
	word
	number
	symbol  // one character of an operator, or an arrow or a range
	opening // a bracket, or the start of a string, which holds the tokens that it interpolates
	closing
)

type token struct {
	kind             tokenKind
	startsLine       bool
	conditional      bool // it stands under an #if
	text             string
	start, line      int
	match            int // of an opening token: the position of its closing one
	docStart, docEnd int // the lines of the comments directly above it
}

func (t token) end() int { return t.start + len(t.text) }

type lexer struct {
	text             string
	at, line         int
	tokens           []token
	open             []bracket
	fresh            bool // no token yet on this line
	docStart, docEnd int
	balanced         bool
	conditions       int // the #if directives that are open
}

type bracket struct {
	token int
	// For a string: the text that ends it, and the text that starts an escape.
	terminator, escape string
}

func lex(text string) (tokens []token, balanced bool, err error) {
	l := &lexer{text: text, line: 1, fresh: true, balanced: true, tokens: make([]token, 0, len(text)/8)}
	for l.at < len(text) {
		if len(l.open) > lang.MaxDepth {
			return nil, false, fmt.Errorf("brackets are nested more than %d deep", lang.MaxDepth)
		}
		if n := len(l.open); n > 0 && l.open[n-1].terminator != "" {
			l.inString(l.open[n-1])
		} else {
			l.inCode(text[l.at:])
		}
	}
	for len(l.open) > 0 {
		l.balanced = false
		l.close(0)
	}
	return l.tokens, l.balanced, nil
}

func (l *lexer) emit(kind tokenKind, length int) {
	t := token{kind: kind, text: l.text[l.at : l.at+length], start: l.at, line: l.line, startsLine: l.fresh, conditional: l.conditions > 0}
	if l.fresh && l.docStart > 0 && l.docEnd+1 >= l.line {
		t.docStart, t.docEnd = l.docStart, l.docEnd
	}
	l.tokens = append(l.tokens, t)
	l.at, l.fresh, l.docStart = l.at+length, false, 0
}

func (l *lexer) close(length int) {
	last := len(l.open) - 1
	l.tokens[l.open[last].token].match, l.open = len(l.tokens), l.open[:last]
	l.emit(closing, length)
}

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

func wordLength(text string) int {
	n := 0
	for n < len(text) && isWordByte(text[n]) {
		n++
	}
	return n
}

func (l *lexer) inCode(rest string) {
	const maxHashes = 16
	hashes := len(rest[:min(len(rest), maxHashes)]) - len(strings.TrimLeft(rest[:min(len(rest), maxHashes)], "#"))
	switch c := rest[0]; {
	case c == '\n':
		l.at, l.line, l.fresh = l.at+1, l.line+1, true
	case c <= ' ':
		l.at++
	case c >= '0' && c <= '9':
		l.emit(number, wordLength(rest))
	case isWordByte(c):
		l.emit(word, wordLength(rest))
	case c == '`':
		if n := strings.IndexAny(rest[1:], "`\n"); n >= 0 && rest[n+1] == '`' {
			l.emit(word, n+2)
		} else {
			l.at++
		}
	case strings.HasPrefix(rest, "//"), strings.HasPrefix(rest, "/*"):
		l.comment(rest)
	case strings.HasPrefix(rest[hashes:], `"`):
		quotes := `"`
		if strings.HasPrefix(rest[hashes:], `"""`) && !strings.HasPrefix(rest[hashes:], `"""#`) {
			quotes = `"""`
		}
		l.open = append(l.open, bracket{len(l.tokens), quotes + rest[:hashes], `\` + rest[:hashes]})
		l.emit(opening, hashes+len(quotes))
		l.tokens[len(l.tokens)-1].text = `"`
	case c == '#' && l.fresh && isConditional(rest[1:1+wordLength(rest[1:])]):
		if strings.HasPrefix(rest, "#if") {
			l.conditions++
		} else if strings.HasPrefix(rest, "#endif") {
			l.conditions--
		}
		l.at += lineLength(rest) // every branch is read
	case c == '(' || c == '[' || c == '{':
		l.open = append(l.open, bracket{token: len(l.tokens)})
		l.emit(opening, 1)
	case c == ')' || c == ']' || c == '}':
		l.closeBracket(c)
	case strings.HasPrefix(rest, "..."), strings.HasPrefix(rest, "..<"):
		l.emit(symbol, 3)
	case strings.HasPrefix(rest, "->"), strings.HasPrefix(rest, "=="), strings.HasPrefix(rest, "!="):
		l.emit(symbol, 2)
	default:
		l.emit(symbol, 1)
	}
}

func isConditional(directive string) bool {
	return directive == "if" || directive == "else" || directive == "elseif" || directive == "endif"
}

func lineLength(text string) int {
	if n := strings.IndexByte(text, '\n'); n >= 0 {
		return n
	}
	return len(text)
}

// closeBracket lets a brace close what was left open inside it, so that one error stays in its block.
func (l *lexer) closeBracket(c byte) {
	for len(l.open) > 0 {
		opener := l.tokens[l.open[len(l.open)-1].token].text
		if opener == "(" && c == ')' || opener == "[" && c == ']' || opener == "{" && c == '}' {
			l.close(1)
			return
		}
		if l.balanced = false; c != '}' {
			break
		}
		l.close(0)
	}
	l.at, l.balanced = l.at+1, false
}

func (l *lexer) comment(rest string) {
	length := 2
	if rest[1] == '/' {
		length = lineLength(rest)
	}
	for depth := 1; rest[1] == '*' && depth > 0 && length < len(rest); length++ { // block comments nest
		if strings.HasPrefix(rest[length:], "/*") {
			depth, length = depth+1, length+1
		} else if strings.HasPrefix(rest[length:], "*/") {
			depth, length = depth-1, length+1
		}
	}
	if l.fresh && (l.docStart == 0 || l.docEnd+1 < l.line) {
		l.docStart = l.line
	}
	l.at, l.line = l.at+length, l.line+strings.Count(rest[:length], "\n")
	l.docEnd = l.line
}

func (l *lexer) inString(s bracket) {
	switch rest := l.text[l.at:]; {
	case strings.HasPrefix(rest, s.terminator):
		l.close(len(s.terminator))
	case rest[0] == '\n' && !strings.HasPrefix(s.terminator, `"""`):
		l.balanced = false
		l.close(0)
	case rest[0] == '\n':
		l.at, l.line = l.at+1, l.line+1
	case strings.HasPrefix(rest, s.escape) && len(rest) > len(s.escape):
		if l.at += len(s.escape); l.text[l.at] == '(' {
			l.inCode(l.text[l.at:])
		} else if l.text[l.at] != '\n' {
			l.at++
		}
	default:
		l.at++
	}
}
