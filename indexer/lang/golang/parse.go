package golang

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"slices"
	"unicode/utf8"

	"mars/indexer/lang"
	"mars/internal/lazy"
)

// source is a parsed file.
type source struct {
	path   string
	text   []byte
	syntax *ast.File
	tokens *token.File
	broken bool

	lineStarts []int
	lastLine   int
}

// line is asked for every name of a file, and nearly always about the line of the last answer.
func (s *source) line(pos token.Pos) int {
	if s.lineStarts == nil {
		s.lineStarts = s.tokens.Lines()
	}
	offset, starts := int(pos)-s.tokens.Base(), s.lineStarts
	if offset < 0 || offset > len(s.text) {
		return s.tokens.PositionFor(pos, false).Line
	}
	if n := s.lastLine; n == 0 || offset < starts[n-1] || n < len(starts) && offset >= starts[n] {
		s.lastLine, _ = slices.BinarySearch(starts, offset+1)
	}
	return s.lastLine
}

func (s *source) slice(from, to token.Pos) []byte {
	start := s.tokens.Offset(from)
	return s.text[start:max(start, s.tokens.Offset(to))]
}

// chunkPrefix makes a file of a declaration.
const chunkPrefix = "package _;"

// newFileSet leaves room below the first file for chunkPrefix.
func newFileSet() *token.FileSet {
	files := token.NewFileSet()
	files.AddFile("", -1, 2*len(chunkPrefix))
	return files
}

// parse reads any bytes as Go, as far as they go.
func parse(files *token.FileSet, path string, text []byte, mode parser.Mode) *source {
	mode |= parser.SkipObjectResolution | parser.AllErrors
	if !utf8.Valid(text) {
		text = maskInvalid(text)
	}
	base := files.Base()
	syntax, err := parser.ParseFile(files, path, text, mode)
	s := &source{path: path, text: text, syntax: syntax, tokens: files.File(token.Pos(base)), broken: err != nil}
	if failures, ok := errors.AsType[scanner.ErrorList](err); ok {
		first := len(text)
		for _, failure := range failures {
			first = min(first, failure.Pos.Offset)
		}
		s.reparseFrom(first, mode)
	}
	if syntax.Name.Name == "" {
		syntax.Name.Name = "_"
	}
	syntax.GoVersion = "" // a skeleton has no build line, and must mean the same
	return s
}

// maskInvalid puts a question mark for each byte that is not UTF-8, so that a comment
// in another encoding is no syntax error and no position moves.
func maskInvalid(text []byte) []byte {
	text = bytes.Clone(text)
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			text[i] = '?'
		}
		i += size
	}
	return text
}

var packageClause = lazy.Regexp(`(?m)^package +(\pL[\pL\d_]*)`)

var declarationStart = lazy.Regexp(`(?m)^(//.*\n)*(func|type|var|const|import)\b`)

// reparseFrom parses each declaration from the first error on by itself, taking a
// keyword in the first column for its start. The parser's own recovery lets one
// missing brace swallow the rest of the file.
func (s *source) reparseFrom(firstError int, mode parser.Mode) {
	s.tokens.SetLinesForContent(s.text)
	file, resume := s.syntax, 0
	if file.Package.IsValid() {
		resume = s.tokens.Offset(file.Name.End())
	} else if clause := packageClause().FindSubmatch(s.text); clause != nil && !token.IsKeyword(string(clause[1])) {
		file.Name.Name = string(clause[1]) // the parser gives up on any error up to the token after it
	}
	kept := 0
	for ; kept < len(file.Decls) && s.tokens.Offset(file.Decls[kept].End()) < firstError; kept++ {
		resume = s.tokens.Offset(file.Decls[kept].End())
	}
	file.Decls = file.Decls[:kept]
	for len(file.Comments) > 0 && s.tokens.Offset(file.Comments[len(file.Comments)-1].Pos()) >= resume {
		file.Comments = file.Comments[:len(file.Comments)-1]
	}
	starts := declarationStart().FindAllIndex(s.text[resume:], -1)
	for i, match := range starts {
		start, end := resume+match[0], len(s.text)
		if i+1 < len(starts) {
			end = resume + starts[i+1][0]
		}
		// A file set of its own, padded so that the chunk's positions are those of the file.
		files := token.NewFileSet()
		files.AddFile("", -1, s.tokens.Base()+start-len(chunkPrefix)-2)
		text := append([]byte(chunkPrefix), bytes.TrimSpace(s.text[start:end])...)
		chunk, _ := parser.ParseFile(files, "", text, mode)
		file.Decls = append(file.Decls, chunk.Decls...)
		file.Comments = append(file.Comments, chunk.Comments...)
	}
	file.Imports = nil
	for _, decl := range file.Decls {
		if group, ok := decl.(*ast.GenDecl); ok && group.Tok == token.IMPORT {
			for _, spec := range group.Specs {
				if imported, ok := spec.(*ast.ImportSpec); ok {
					file.Imports = append(file.Imports, imported)
				}
			}
		}
	}
}

// checkDepth refuses brackets nested past the limit. It counts bytes first, and
// tokens only if that count, which strings and comments can inflate, is too high.
func checkDepth(text []byte) error {
	depth, deepest := 0, 0
	step := func(c byte) {
		switch c {
		case '{', '(', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ')', ']':
			depth = max(depth-1, 0)
		}
	}
	if len(text) <= lang.MaxDepth {
		return nil
	}
	for _, c := range text {
		step(c)
	}
	if deepest <= lang.MaxDepth {
		return nil
	}
	depth, deepest = 0, 0
	var tokens scanner.Scanner
	tokens.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, 0)
	for _, t, _ := tokens.Scan(); t != token.EOF; _, t, _ = tokens.Scan() {
		step(t.String()[0])
	}
	if deepest > lang.MaxDepth {
		return fmt.Errorf("nested more than %d levels deep", lang.MaxDepth)
	}
	return nil
}
