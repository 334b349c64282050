package csharp

import (
	"bytes"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
	"mars/internal/lazy"
)

// A droppedLine is one that was left out so that the rest would parse.
type droppedLine struct {
	number int
	text   string
}

// respelt turns what the grammar lacks into what links alike: a ref struct that is partial, and an assignment through ?.
var respelt = strings.NewReplacer("ref partial struct", "    partial struct", "?.", " .")

// parse allows for #if, which the grammar takes only around whole declarations and statements. If the file does not parse, it
// tries again without the lines of #if, and then with only the first branch of each.
func parse(b *nominal.Builder, parser *syntax.Grammar, src []byte) (syntax.Node, []droppedLine, error) {
	root, err := b.Parse(parser, src)
	if err != nil || b.Flags&graph.Broken == 0 {
		return root, nil, err
	}
	src = []byte(respelt.Replace(string(src)))
	for _, firstOnly := range []bool{false, true} {
		text, dropped := withoutDirectives(src, firstOnly)
		b.Flags &^= graph.Broken
		if mended, err := b.Parse(parser, text); err != nil || b.Flags&graph.Broken == 0 {
			return mended, dropped, err
		}
	}
	return root, nil, nil
}

var directive = lazy.Regexp(`^\s*#\s*(if|elif|else|endif)\b`)

// withoutDirectives empties some lines, so that the others keep their numbers.
func withoutDirectives(src []byte, firstOnly bool) (text []byte, dropped []droppedLine) {
	number, depth, dropsFrom := 0, 0, 0 // dropsFrom is the depth of the outermost #else that is open
	for line := range bytes.Lines(src) {
		number++
		switch m := directive().FindSubmatch(line); {
		case m == nil && dropsFrom == 0:
			text = append(text, line...)
			continue
		case m == nil:
			dropped = append(dropped, droppedLine{number, string(line)})
		case string(m[1]) == "if":
			depth++
		case string(m[1]) == "endif":
			if depth--; depth < dropsFrom {
				dropsFrom = 0
			}
		case firstOnly && dropsFrom == 0:
			dropsFrom = depth
		}
		text = append(text, '\n')
	}
	return text, dropped
}

var word = lazy.Regexp(`[A-Za-z_]\w*`)

// mentionWords keeps test selection safe for the lines that were dropped: each word may name any member or type.
func (r *reader) mentionWords(lines []droppedLine) {
	for _, line := range lines {
		for i, s := range slices.Backward(r.Symbols) {
			if r.From = int32(i); s.StartLine <= line.number && line.number <= s.EndLine {
				break
			}
		}
		for _, name := range word().FindAllString(line.text, -1) {
			r.Use(nominal.Exposes, nominal.Member(nil, name, operand), line.number)
			r.Use(nominal.Exposes, r.Name(name, nominal.Types), line.number)
		}
	}
}
