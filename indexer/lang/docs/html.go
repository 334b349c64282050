package docs

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
)

// htmlReader follows the tokens of a page. It builds no tree, so any nesting is fine.
type htmlReader struct {
	*page
	line    int
	form    Form
	hidden  bool     // inside a style sheet
	heading *heading // the one that is open
	title   strings.Builder
}

func (p *page) readHTML(src []byte) {
	r := htmlReader{page: p, line: 1}
	tokens := html.NewTokenizer(bytes.NewReader(src))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		newlines := bytes.Count(tokens.Raw(), []byte("\n"))
		switch token := tokens.Token(); kind {
		case html.TextToken:
			r.text(token.Data, r.line+newlines)
		case html.StartTagToken, html.SelfClosingTagToken:
			r.open(token)
		case html.EndTagToken:
			r.close(token.Data)
		default:
		}
		r.line += newlines
	}
	r.endHeading()
}

func (r *htmlReader) text(text string, lastLine int) {
	if r.hidden {
		return
	}
	if r.heading != nil {
		r.title.WriteString(text)
	}
	for i, line := range strings.Split(text, "\n") {
		r.scan(line, min(r.line+i, lastLine), r.form)
	}
}

func (r *htmlReader) open(tag html.Token) {
	for _, a := range tag.Attr {
		if a.Key == "href" || a.Key == "src" {
			r.addPath(a.Val, r.line)
		}
	}
	switch tag.Data {
	case "h1", "h2", "h3", "h4", "h5", "h6":
		r.endHeading()
		r.heading = &heading{level: int(tag.Data[1] - '0'), start: r.line, line: r.line}
	case "pre", "script":
		r.form = Sample
	case "code", "tt", "kbd":
		if r.form == Prose {
			r.form = Code
		}
	case "style":
		r.hidden = true
	}
}

func (r *htmlReader) close(tag string) {
	switch tag {
	case "h1", "h2", "h3", "h4", "h5", "h6":
		r.endHeading()
	case "pre", "script", "style":
		r.form, r.hidden = Prose, false
	case "code", "tt", "kbd":
		if r.form == Code {
			r.form = Prose
		}
	}
}

func (r *htmlReader) endHeading() {
	if title := strings.TrimSpace(r.title.String()); r.heading != nil && title != "" {
		r.heading.title = title
		r.headings = append(r.headings, *r.heading)
	}
	r.heading = nil
	r.title.Reset()
}
