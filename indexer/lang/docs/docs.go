// Package docs reads Markdown, HTML, reStructuredText and Gherkin.
//
// A doc's symbols are its headings. What it says about the code (paths, names, feature and ticket ids)
// is published as written and bound only when a query asks, so a doc still answers for code that has
// just been deleted, and no change to the code makes a doc link again.
package docs

import (
	"bytes"
	"context"
	"path"
	"strings"

	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/lang"
)

// The labels of the formats.
const (
	Markdown = "markdown"
	HTML     = "html"
	ReST     = "rst"
	Gherkin  = "gherkin"
)

const maxTitle = 200

// IsDoc reports whether a language label is one of this package's.
func IsDoc(language string) bool {
	return language == Markdown || language == HTML || language == ReST || language == Gherkin
}

type language struct{}

// New returns the language that reads docs.
func New() lang.Language { return language{} }

func (language) Name() string           { return "docs" }
func (language) Version() int           { return 1 }
func (language) NewLinker() lang.Linker { return language{} }

// Link has nothing to bind: see the package comment.
func (language) Link(context.Context, []*lang.File) error { return nil }

func (language) Match(file string) string { return Format(file) }

// Format returns the label of a doc's format, or "" for a path that is no doc.
func Format(file string) string {
	switch strings.ToLower(path.Ext(file)) {
	case ".md", ".markdown", ".mdx":
		return Markdown
	case ".html", ".htm":
		return HTML
	case ".rst":
		return ReST
	case ".feature":
		return Gherkin
	}
	return ""
}

func (language) Extract(_ context.Context, file string, src []byte) (*lang.Facts, error) {
	var p page
	switch Format(file) {
	case Markdown:
		p.readMarkdown(src)
	case HTML:
		p.readHTML(src)
	case ReST:
		p.readReST(lines(src))
	case Gherkin:
		p.readGherkin(lines(src))
	}
	facts := lang.NewFacts(file)
	p.addHeadings(facts, file, 1+bytes.Count(bytes.TrimSuffix(src, []byte("\n")), []byte("\n")))
	p.publish(facts)
	framework.DescribeTemplate(facts, src)
	return facts, nil
}

// page is what a format's reader finds, each list in the order of the text.
type page struct {
	headings []heading
	mentions []Mention
}

type heading struct {
	title       string
	level       int
	start, line int    // start precedes line when an overline or tags do
	signature   string // the title, unless the format has more to say
}

// addHeadings makes each heading a symbol that runs to the next one of its level or above.
func (p *page) addHeadings(facts *lang.Facts, file string, lastLine int) {
	var open []int32
	for _, h := range p.headings {
		for n := len(open); n > 0 && p.headings[open[n-1]-1].level >= h.level; n = len(open) {
			closed := &facts.Symbols[open[n-1]]
			closed.EndLine = max(h.start-1, closed.NameLine)
			open = open[:n-1]
		}
		title := tidy(h.title)
		s := graph.Symbol{
			Name: title, QualifiedName: file + "#" + title, Kind: graph.KindHeading,
			StartLine: h.start, NameLine: h.line, EndLine: lastLine, Signature: title,
		}
		if h.signature != "" {
			s.Signature = tidy(h.signature)
		}
		if len(open) > 0 {
			s.Parent = open[len(open)-1]
		}
		open = append(open, facts.Add(s))
	}
}

func tidy(title string) string {
	title = strings.Join(strings.Fields(strings.ReplaceAll(title, "`", "")), " ")
	return strings.ToValidUTF8(title[:min(len(title), maxTitle)], "")
}

func lines(src []byte) []string {
	all := strings.Split(string(src), "\n")
	for i, line := range all {
		all[i] = strings.TrimRight(line, " \t\r")
	}
	return all
}
