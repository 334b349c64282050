package quick

import (
	"go/ast"
	goscanner "go/scanner"
	"go/token"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// scanner holds the next token of a source.
type scanner struct {
	src          string
	base         token.Pos
	keepComments bool

	kind       token.Token
	pos        token.Pos
	start, end int               // the token's offsets
	doc        *ast.CommentGroup // the comments just above it

	lines    []int // the offset of each line so far
	comments []*ast.CommentGroup
}

func (s *scanner) text() string { return s.src[s.start:s.end] }

// endsLine holds the tokens after which a newline is a semicolon.
var endsLine = [token.TILDE + 1]bool{
	token.IDENT: true, token.INT: true, token.FLOAT: true, token.IMAG: true, token.CHAR: true, token.STRING: true,
	token.BREAK: true, token.CONTINUE: true, token.FALLTHROUGH: true, token.RETURN: true,
	token.INC: true, token.DEC: true, token.RPAREN: true, token.RBRACK: true, token.RBRACE: true,
}

var (
	inWord    [256]bool
	operators [256][]spelling // by first byte, the longest first
	keywords  [256][]spelling // by first byte
)

type spelling struct {
	text string
	kind token.Token
}

func init() {
	for c := range utf8.RuneSelf {
		inWord[c] = c == '_' || isDigit(byte(c)) || 'a' <= c|0x20 && c|0x20 <= 'z'
	}
	for length := len("fallthrough"); length > 0; length-- {
		for kind := token.ADD; kind <= token.TILDE; kind++ {
			if !kind.IsOperator() && !kind.IsKeyword() || len(kind.String()) != length {
				continue
			}
			table, text := &operators, kind.String()
			if kind.IsKeyword() {
				table = &keywords
			}
			table[text[0]] = append(table[text[0]], spelling{text, kind})
		}
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// at returns the byte at an offset, or 0 past the end.
func (s *scanner) at(offset int) byte {
	if offset < len(s.src) {
		return s.src[offset]
	}
	return 0
}

func (s *scanner) next() {
	s.skipSpace()
	s.pos, s.end = s.base+token.Pos(s.start), s.start+1
	switch c := s.at(s.start); {
	case isDigit(c), c == '.' && isDigit(s.at(s.end)):
		s.number()
	case inWord[c]:
		s.word()
	case c == '\n':
		s.kind, s.lines = token.SEMICOLON, append(s.lines, s.end)
	case c == 0:
		if s.end = s.start; endsLine[s.kind] {
			s.kind = token.SEMICOLON
		} else {
			s.kind = token.EOF
		}
	case c == '"', c == '\'':
		s.quoted(c)
	case c == '`':
		s.kind, s.end = token.STRING, s.skipPast(s.end, "`")
	default:
		for _, operator := range operators[c] {
			if len(operator.text) == 1 || s.at(s.end) == operator.text[1] && strings.HasPrefix(s.src[s.start:], operator.text) {
				s.kind, s.end = operator.kind, s.start+len(operator.text)
				return
			}
		}
		s.rareToken()
	}
}

// skipSpace finds the start of the next token, which may be a newline.
func (s *scanner) skipSpace() {
	s.doc = nil
	for at := s.end; ; at++ {
		switch c := s.at(at); {
		case c == ' ', c == '\t', c == '\r':
		case c == '\n' && !endsLine[s.kind]:
			s.lines = append(s.lines, at+1)
		case c == '/' && (s.at(at+1) == '/' || s.at(at+1) == '*'):
			at = s.comment(at) - 1
		default:
			if s.doc != nil && !s.leadsTo(s.doc, at) {
				s.doc = nil
			}
			s.start = at
			return
		}
	}
}

// skipPast returns the offset after the next occurrence of a text, and notes the lines on the way.
func (s *scanner) skipPast(from int, closing string) int {
	length := strings.Index(s.src[from:], closing)
	giveUpUnless(length >= 0)
	for line := range strings.Lines(s.src[from : from+length]) {
		if from += len(line); line[len(line)-1] == '\n' {
			s.lines = append(s.lines, from)
		}
	}
	return from + len(closing)
}

// comment returns the end of the comment at an offset.
func (s *scanner) comment(start int) (end int) {
	if s.src[start+1] == '/' {
		line, _, _ := strings.Cut(s.src[start:], "\n")
		end = start + len(line)
	} else {
		lines := len(s.lines)
		end = s.skipPast(start+2, "*/")
		// A newline in it could be a semicolon, and dropping a carriage return could close it.
		giveUpUnless((lines == len(s.lines) || !endsLine[s.kind]) && !strings.Contains(s.src[start:end], "*\r"))
	}
	giveUpUnless(!strings.HasPrefix(s.src[start+2:end], "line "))
	if s.keepComments {
		s.group(&ast.Comment{Slash: s.base + token.Pos(start), Text: strings.ReplaceAll(s.src[start:end], "\r", "")})
	}
	return end
}

// group adds a comment to the group before it, which doc holds, or starts another. A blank line ends
// a group, and any newline ends one that began on the line of a token.
func (s *scanner) group(comment *ast.Comment) {
	if s.doc != nil {
		gap := s.newlinesSince(s.doc, int(comment.Slash-s.base))
		if gap == 0 || gap == 1 && !s.trails(s.doc) {
			s.doc.List = append(s.doc.List, comment)
			return
		}
	}
	s.doc = &ast.CommentGroup{List: []*ast.Comment{comment}}
	s.comments = append(s.comments, s.doc)
}

// trails reports whether a group begins on the line on which the last token does.
func (s *scanner) trails(group *ast.CommentGroup) bool {
	return s.kind != token.ILLEGAL && strings.IndexByte(s.src[s.start:group.Pos()-s.base], '\n') < 0
}

// newlinesSince counts those between the end of a group and an offset.
func (s *scanner) newlinesSince(group *ast.CommentGroup, offset int) int {
	last := group.List[len(group.List)-1]
	return strings.Count(s.src[int(last.Slash-s.base):offset], "\n") - strings.Count(last.Text, "\n")
}

func (s *scanner) leadsTo(group *ast.CommentGroup, offset int) bool {
	return s.newlinesSince(group, offset) == 1 && !s.trails(group)
}

func (s *scanner) skipWord() {
	end := s.end
	for end < len(s.src) && inWord[s.src[end]] {
		end++
	}
	s.end = end
}

func (s *scanner) word() {
	if s.skipWord(); s.at(s.end) >= utf8.RuneSelf {
		s.rareToken()
		return
	}
	s.kind = token.IDENT
	word := s.text()
	for _, keyword := range keywords[word[0]] {
		if word == keyword.text {
			s.kind = keyword.kind
		}
	}
}

// number reads plain decimal and hexadecimal integers itself.
func (s *scanner) number() {
	s.skipWord()
	digits, isHex := strings.CutPrefix(s.text(), "0x")
	plain := s.at(s.end) != '.' && digits != "" && (isHex || digits[0] != '0' || len(digits) == 1)
	for i := 0; plain && i < len(digits); i++ {
		plain = isDigit(digits[i]) || isHex && 'a' <= digits[i]|0x20 && digits[i]|0x20 <= 'f'
	}
	if s.kind = token.INT; !plain {
		s.rareToken()
	}
}

// quoted reads a string or a rune.
func (s *scanner) quoted(quote byte) {
	end, characters := s.end, 0
	for c := s.at(end); c != quote; c = s.at(end) {
		giveUpUnless(c != '\n' && c != 0)
		if characters++; c != '\\' && c < utf8.RuneSelf {
			end++
			continue
		}
		_, _, rest, err := strconv.UnquoteChar(s.src[end:], quote)
		giveUpUnless(err == nil)
		end = len(s.src) - len(rest)
	}
	if s.kind, s.end = token.STRING, end+1; quote == '\'' {
		s.kind = token.CHAR
		giveUpUnless(characters == 1)
	}
}

// rareToken has go/scanner read a number or a name.
func (s *scanner) rareToken() {
	rest := s.src[s.start:]
	var standard goscanner.Scanner
	standard.Init(token.NewFileSet().AddFile("", -1, len(rest)), unsafe.Slice(unsafe.StringData(rest), len(rest)), nil, 0)
	_, kind, text := standard.Scan()
	giveUpUnless(standard.ErrorCount == 0 && (kind.IsLiteral() || kind.IsKeyword()))
	s.kind, s.end = kind, s.start+len(text)
}
