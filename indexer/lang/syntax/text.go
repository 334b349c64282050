package syntax

import (
	"sort"
	"strings"
)

const maxSignatureBytes = 240

// Header returns the text of n up to body (all of it when body is absent) as one bounded line of
// valid UTF-8: a declaration's signature.
func (n Node) Header(body Node) string {
	text := n.Text()
	if body.OK() && body.Start() >= n.Start() {
		text = n.tree.src[n.Start():body.Start()]
	}
	// The first cut bounds the work, and leaves room for indentation to collapse.
	text = strings.Join(strings.Fields(text[:min(len(text), 8*maxSignatureBytes)]), " ")
	text = strings.ToValidUTF8(text[:min(len(text), maxSignatureBytes)], "")
	return strings.Clone(strings.TrimRight(text, " :=;{"))
}

// CommentAbove returns the run of comments that ends directly above n, with their markers, and
// the line on which it starts. With none, it returns "" and n's own line.
func (n Node) CommentAbove() (text string, line int) {
	t, first := n.tree, n.entry()
	end := sort.Search(len(t.comments), func(i int) bool { return t.comments[i].start >= first.start })
	for i := end - 1; i >= 0; i-- {
		c := &t.comments[i]
		if c.endLine+1 < first.line || !isBlank(t.src[c.end:first.start]) || !t.startsLine(c.start) {
			break
		}
		first = c
	}
	if first == n.entry() {
		return "", n.Line()
	}
	return t.src[first.start:t.comments[end-1].end], int(first.line)
}

func (t *Tree) startsLine(offset uint32) bool {
	before := strings.TrimRight(t.src[:offset], " \t")
	return before == "" || before == "\uFEFF" || strings.HasSuffix(before, "\n")
}

func isBlank(s string) bool { return strings.TrimLeft(s, " \t\r\n") == "" }

// String prints the subtree with its field names, for tests and for learning a grammar.
func (n Node) String() string {
	var b strings.Builder
	n.print(&b)
	return b.String()
}

func (n Node) print(b *strings.Builder) {
	if field := n.FieldName(); field != "" {
		b.WriteString(field + ":")
	}
	if !n.Named() {
		b.WriteString("'" + n.Kind() + "'")
		return
	}
	b.WriteString("(" + n.Kind())
	for child := range n.All() {
		b.WriteByte(' ')
		child.print(b)
	}
	b.WriteByte(')')
}
