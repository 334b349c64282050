package syntax

import (
	"iter"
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
	return Signature(text)
}

// Signature returns text as one bounded line of valid UTF-8.
func Signature(text string) string {
	// The first cut bounds the work, and leaves room for indentation to collapse.
	text = text[:min(len(text), 4*maxSignatureBytes)]
	if strings.ContainsAny(text, "\r\n\t") || strings.Contains(text, "  ") {
		text = strings.Join(strings.Fields(text), " ")
	}
	text = strings.ToValidUTF8(text[:min(len(text), maxSignatureBytes)], "")
	return strings.Clone(strings.TrimRight(text, " :=;{"))
}

// CommasBefore counts the commas between n and the sibling before it, or the start of its parent,
// which is how far a list with holes has advanced.
func (n Node) CommasBefore() int {
	gap := n.tree.src[:n.Start()]
	return strings.Count(gap[len(strings.TrimRight(gap, ", \t\r\n")):], ",")
}

// CommentAbove returns the lines of the run of comments that ends directly above n, or zeros.
func (n Node) CommentAbove() (startLine, endLine int) {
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
		return 0, 0
	}
	return int(first.line), int(t.comments[end-1].endLine)
}

// CommentBefore returns the text of the comment that only space parts from n, or "".
func (n Node) CommentBefore() string {
	t, start := n.tree, n.entry().start
	i := sort.Search(len(t.comments), func(i int) bool { return t.comments[i].start >= start }) - 1
	if i < 0 || !isBlank(t.src[t.comments[i].end:start]) {
		return ""
	}
	return t.src[t.comments[i].start:t.comments[i].end]
}

// Comments yields the text of each comment in the file, with its markers.
func (t *Tree) Comments() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, c := range t.comments {
			if !yield(t.src[c.start:c.end]) {
				return
			}
		}
	}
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
