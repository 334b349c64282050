package cpp

import (
	"slices"
	"strings"
	"text/scanner"
)

// The grammars allow a directive only between whole declarations or statements, and one anywhere
// else can derail the rest of a file. So all are blanked before parsing, and read from their tokens.

type token struct {
	text        string
	start, line int
	isWord      bool
}

func (t token) end() int { return t.start + len(t.text) }

func tokenize(src string) []token {
	var s scanner.Scanner
	s.Init(strings.NewReader(src))
	s.Error = func(*scanner.Scanner, string) {}
	s.Mode = scanner.ScanIdents | scanner.ScanInts | scanner.ScanChars | scanner.ScanStrings | scanner.ScanComments | scanner.SkipComments
	tokens := make([]token, 0, len(src)/6)
	for kind := s.Scan(); kind != scanner.EOF; kind = s.Scan() {
		tokens = append(tokens, token{src[s.Offset:s.Pos().Offset], s.Offset, s.Line, kind == scanner.Ident})
	}
	return tokens
}

// preprocessed is a file as the grammar should see it, and what was taken out of it.
type preprocessed struct {
	text   string // the original
	source []byte // with every byte where it was
	code   []token

	definitions  []definition
	includes     [][]token // each from the word after its #
	conditions   []condition
	removed      [][]token // code that is read only for the names in it
	looksLikeCPP bool
}

type definition struct {
	words      []token
	isFallback bool // it stands under a test of its own name
}

// A condition decides whether the lines from its own to last are compiled.
type condition struct {
	tokens []token
	last   int
}

// conditional is an #if that has not met its #endif.
type conditional struct {
	branches   []int // where each starts in code
	conditions []int
	tested     []string
	dead       bool // #if 0
}

// maxGuardWords is the length of `if !defined(X)`.
const maxGuardWords = 6

func preprocess(src []byte) *preprocessed {
	p := &preprocessed{text: string(src), source: slices.Clone(src)}
	tokens := tokenize(p.text)
	p.code = make([]token, 0, len(tokens))
	var open []conditional
	for i := 0; i < len(tokens); {
		if tokens[i].text != "#" || i > 0 && tokens[i-1].line == tokens[i].line {
			p.code, i = append(p.code, tokens[i]), i+1
			continue
		}
		start, end := i, p.directiveEnd(tokens[i].start)
		for i < len(tokens) && tokens[i].start < end {
			i++
		}
		p.blank(tokens[start:i])
		if words := slices.DeleteFunc(slices.Clone(tokens[start+1:i]), func(t token) bool { return t.text == `\` }); len(words) > 0 {
			isGuard := strings.HasPrefix(words[0].text, "if") && len(words) <= maxGuardWords && i+2 < len(tokens) && tokens[i+1].text == "define" &&
				slices.ContainsFunc(words, func(t token) bool { return t.text == tokens[i+2].text })
			open = p.directive(words, open, isGuard)
		}
	}
	p.removeAnnotations()
	return p
}

// spans returns the first and the last line on which each word occurs in the code or names a macro.
func (p *preprocessed) spans() map[string][2]int {
	spans := map[string][2]int{}
	note := func(t token) {
		span, ok := spans[t.text]
		if !ok {
			span[0] = t.line
		}
		spans[t.text] = [2]int{min(span[0], t.line), max(span[1], t.line)}
	}
	for _, t := range p.code {
		if t.isWord {
			note(t)
		}
	}
	for _, d := range p.definitions {
		note(d.words[1])
	}
	return spans
}

func (p *preprocessed) directiveEnd(at int) int {
	for line := range strings.Lines(p.text[at:]) {
		if at += len(line); !strings.HasSuffix(strings.TrimRight(line, "\r\n"), `\`) {
			break
		}
	}
	return at
}

func (p *preprocessed) blank(tokens []token) {
	for _, t := range tokens {
		for at := t.start; at < t.end(); at++ {
			if p.source[at] != '\n' {
				p.source[at] = ' '
			}
		}
	}
}

func (p *preprocessed) remove(tokens []token) {
	if len(tokens) > 0 {
		p.blank(tokens)
		p.removed = append(p.removed, slices.Clone(tokens))
	}
}

func (p *preprocessed) directive(words []token, open []conditional, isGuard bool) []conditional {
	switch keyword := words[0].text; {
	case keyword == "define" && len(words) > 1 && words[1].isWord:
		p.definitions = append(p.definitions, definition{words, len(open) > 0 && slices.Contains(open[len(open)-1].tested, words[1].text)})
	case (keyword == "include" || keyword == "include_next" || keyword == "import") && len(words) > 1:
		p.includes = append(p.includes, words)
	case keyword == "endif" && len(open) > 0:
		p.endConditional(open[len(open)-1], words[0].line)
		return open[:len(open)-1]
	case strings.HasPrefix(keyword, "if"):
		open = append(open, conditional{dead: len(words) == 2 && words[1].text == "0"})
		fallthrough
	case strings.HasPrefix(keyword, "el") && len(open) > 0:
		c := &open[len(open)-1]
		for _, t := range words[1:min(len(words), maxConditions)] {
			c.tested = append(c.tested[:min(len(c.tested), maxConditions)], t.text)
		}
		if c.branches = append(c.branches, len(p.code)); !isGuard && len(words) > 1 {
			c.conditions = append(c.conditions, len(p.conditions))
			p.conditions = append(p.conditions, condition{tokens: words[1:]})
		}
	}
	return open
}

// maxFragment is the most tokens that a branch may have and still be taken for part of a statement.
const maxFragment = 2000

// endConditional leaves the branches one after another, unless they are alternative parts of one
// statement: then only the first is parsed.
func (p *preprocessed) endConditional(c conditional, line int) {
	for _, i := range c.conditions {
		p.conditions[i].last = line
	}
	if c.branches = append(c.branches, len(p.code)); c.dead {
		p.blank(p.code[c.branches[0]:c.branches[1]])
		p.code = slices.Delete(p.code, c.branches[0], c.branches[1])
		return
	}
	if first := p.code[c.branches[0]:c.branches[1]]; len(first) <= maxFragment && isFragment(first) {
		p.remove(p.code[c.branches[1]:])
		p.code = p.code[:c.branches[1]]
	}
}

func isFragment(tokens []token) bool {
	depth, whole := 0, len(tokens) == 0
	for _, t := range tokens {
		switch t.text {
		case "(", "{":
			depth++
		case ")", "}":
			depth--
		}
		whole = whole || depth == 0 && (t.text == ";" || t.text == "}" || t.text == ",")
	}
	return depth != 0 || !whole
}
