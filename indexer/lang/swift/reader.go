package swift

import (
	"strings"

	"mars/indexer/resolve/nominal"
)

// reader is a cursor over the tokens from at to end, which never splits a pair of brackets.
type reader struct {
	*nominal.Builder
	text    string
	tokens  []token
	at, end int

	modules     *nominal.Expr // the scope of the imported modules' names
	headerEnd   int           // of the `if` or the like that is being read, where no other can start
	inExtension bool
}

func (r *reader) more() bool { return r.at < r.end }

// peek returns the token at a distance from the cursor, or an absent one.
func (r *reader) peek(offset int) token {
	if i := r.at + offset; i >= 0 && i < r.end {
		return r.tokens[i]
	}
	return token{}
}

func (r *reader) is(text string) bool { return r.more() && r.tokens[r.at].text == text }

func (r *reader) accept(text string) bool {
	ok := r.is(text)
	if ok {
		r.at++
	}
	return ok
}

// touches reports whether the next token is text, with no space before it.
func (r *reader) touches(text string) bool {
	return r.is(text) && r.peek(-1).end() == r.peek(0).start
}

// after returns the position after the token at i or, if that opens a group, after the group.
func (r *reader) after(i int) int {
	if r.tokens[i].kind == opening {
		return r.tokens[i].match + 1
	}
	return i + 1
}

// find returns the position of the next of some tokens outside brackets, or else the end.
func (r *reader) find(texts ...string) int {
	for i := r.at; i < r.end; i = r.after(i) {
		for _, text := range texts {
			if r.tokens[i].text == text {
				return i
			}
		}
	}
	return r.end
}

// until runs read with the end moved up, and leaves the cursor there.
func (r *reader) until(end int, read func()) {
	outer := r.end
	r.end = end
	read()
	r.at, r.end = end, outer
}

// group runs read inside the brackets at the cursor, and steps past them.
func (r *reader) group(read func()) {
	end := r.tokens[r.at].match
	r.at++
	r.until(end, read)
	r.at++
}

// list runs read on each item of the group at the cursor. What it leaves of one is read as expressions.
func (r *reader) list(read func()) {
	r.group(func() {
		for r.more() {
			read()
			r.rest(r.find(","))
			r.accept(",")
		}
	})
}

// rest reads whatever is left before a position, as expressions.
func (r *reader) rest(end int) {
	r.until(end, func() {
		for r.more() {
			r.operand()
		}
	})
}

// statementEnd returns where the statement at the cursor ends: at the first line that does not continue it.
func (r *reader) statementEnd() int {
	for i := r.at; i < r.end; i = r.after(i) {
		t, before := r.tokens[i], r.tokens[max(i-1, 0)]
		if t.text == ";" {
			return i
		}
		if i == r.at || !t.startsLine {
			continue
		}
		leads := t.kind == symbol && !strings.Contains(`@#\`, t.text) || t.text == "{" || t.text == "where" || t.text == "throws" ||
			t.text == "as"
		trails := before.kind == symbol && !strings.Contains("?!>", before.text) && before.text != "..." || before.text == "where" ||
			before.text == "?" && i > 1 && r.tokens[i-2].text == "?"
		if !leads && !trails {
			return i
		}
	}
	return r.end
}

func nameOf(t token) string { return strings.Trim(t.text, "`") }
