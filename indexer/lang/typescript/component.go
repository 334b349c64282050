package typescript

import (
	"bytes"
	"path"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
	"mars/indexer/terms"
	"mars/internal/lazy"
)

// isComponent reports whether a file is markup with scripts inside, as Vue's and Svelte's are.
func isComponent(file string) bool { return path.Ext(file) == ".vue" || path.Ext(file) == ".svelte" }

var scriptElement = lazy.Regexp(`(?s)<!--.*?-->|<script(?:\s(?:[^>"']|"[^"]*"|'[^']*')*)?>(.*?)</script\s*>`)

// splitComponent returns a component's scripts, in their places among blanks, and the rest of it.
func splitComponent(src []byte) (scripts, markup []byte) {
	scripts, markup = blanked(src), bytes.Clone(src)
	for _, at := range scriptElement().FindAllSubmatchIndex(src, -1) {
		if start, end := at[2], at[3]; start >= 0 { // else it is a comment
			copy(scripts[start:], src[start:end])
			copy(markup[start:], blanked(src[start:end]))
		}
	}
	return scripts, markup
}

func blanked(text []byte) []byte {
	blank := bytes.Repeat([]byte{' '}, len(text))
	for i, c := range text {
		if c == '\n' {
			blank[i] = c
		}
	}
	return blank
}

// useFromMarkup counts as used each top-level name that is a word of the markup, where <my-button> is
// MyButton. Whoever loads a component may render it, so the uses are the file's.
func (x *extractor) useFromMarkup(root syntax.Node, markup []byte) {
	line := 0
	for text := range bytes.Lines(markup) {
		line++
		for _, text := range [][]byte{text, pascalCase(text)} {
			for word, rest := terms.NextWord(text); len(word) > 0; word, rest = terms.NextWord(rest) {
				if x.Top.Declares(string(word)) {
					x.Use(dynamic.Exposes, x.NameAt(string(word), root.End()), line)
				}
			}
		}
	}
	x.Use(dynamic.Exposes, dynamic.Member(dynamic.Module(thisModule), defaultExport), 1)
}

var tagWord = lazy.Regexp(`[<-][a-z]`)

func pascalCase(markup []byte) []byte {
	return tagWord().ReplaceAllFunc(markup, func(start []byte) []byte { return bytes.ToUpper(bytes.TrimPrefix(start, []byte("-"))) })
}
