package docs

import (
	"bytes"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// maxPrefix bounds the quote marks, bullets and indents before a line's text, since the block parser
// takes time quadratic in their number.
const maxPrefix = 200

func (p *page) readMarkdown(src []byte) {
	all := lines(src)
	front := frontMatter(all)
	for i, line := range all[:front] {
		form := Prose
		if strings.Contains(line, "[") || strings.HasPrefix(strings.TrimSpace(line), "- ") {
			form = Code // a list of files or symbols
		}
		p.scan(line, i+1, form)
	}
	code := p.readBlocks(all, front)
	for i := front; i < len(all); i++ {
		if code[i+1] {
			p.scan(all[i], i+1, Sample)
		} else {
			p.scanMarkup(all[i], i+1)
		}
	}
}

// frontMatter returns the number of lines that a leading YAML block takes.
func frontMatter(all []string) int {
	if all[0] != "---" {
		return 0
	}
	if end := slices.IndexFunc(all[1:], func(l string) bool { return l == "---" || l == "..." }); end >= 0 {
		return end + 2
	}
	return 0
}

// readBlocks records the headings after the first skip lines, and returns which lines are code.
func (p *page) readBlocks(all []string, skip int) map[int]bool {
	var body bytes.Buffer
	starts := make([]int, 0, len(all))
	for i, line := range all {
		starts = append(starts, body.Len())
		if i >= skip && len(line)-len(strings.TrimLeft(line, " \t>-+*.)0123456789")) <= maxPrefix {
			body.WriteString(line)
		}
		body.WriteByte('\n')
	}
	lineOf := func(s text.Segment) int {
		n, _ := slices.BinarySearch(starts, s.Start+1)
		return n
	}
	code := map[int]bool{}
	root := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...)).Parse(text.NewReader(body.Bytes()))
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // the visitor never fails
		if !entering || n.Type() == ast.TypeInline {
			return ast.WalkSkipChildren, nil
		}
		switch n := n.(type) {
		case *ast.Heading:
			if n.Lines().Len() > 0 {
				line := lineOf(n.Lines().At(0))
				p.headings = append(p.headings, heading{title: string(n.Lines().Value(body.Bytes())), level: n.Level, start: line, line: line})
			}
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			for i := range n.Lines().Len() {
				code[lineOf(n.Lines().At(i))] = true
			}
		}
		return ast.WalkContinue, nil
	})
	return code
}
