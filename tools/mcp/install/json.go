package install

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonFormat edits JSON, with or without comments and trailing commas.
type jsonFormat struct{}

// jsonObject is an object and its place in the text.
type jsonObject struct {
	open, shut int // the offsets of its braces
	members    []hujson.ObjectMember
}

func asObject(v hujson.Value) (jsonObject, bool) {
	object, ok := v.Value.(*hujson.Object)
	if !ok {
		return jsonObject{}, false
	}
	return jsonObject{v.StartOffset, v.EndOffset - 1, object.Members}, true
}

// find returns the position of a member, or -1. Of two with one name, the clients take the last.
func (o jsonObject) find(key string) int {
	for i, member := range slices.Backward(o.members) {
		if member.Name.Value.(hujson.Literal).String() == key {
			return i
		}
	}
	return -1
}

// commaAfter returns the offset of the comma that follows a member, if one does.
func (o jsonObject) commaAfter(text string, i int) (int, bool) {
	value := o.members[i].Value
	at := value.EndOffset + len(value.AfterExtra)
	return at, text[at] == ','
}

// hasNoValue reports whether a text is empty, or only comments.
func hasNoValue(text string) bool {
	top, err := hujson.Parse([]byte(text + "\n{}"))
	return err == nil && top.StartOffset > len(text)
}

// descend follows a path through objects. It returns the object that holds, or should hold, the first key of the rest.
func descend(text string, path []string) (object jsonObject, rest []string, err error) {
	top, err := hujson.Parse([]byte(text + "\n")) // the parser wants a last comment to end its line
	if err != nil {
		return object, nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	object, ok := asObject(top)
	if !ok {
		return object, nil, errors.New("it does not hold a JSON object")
	}
	for ; len(path) > 1 && object.find(path[0]) >= 0; path = path[1:] {
		inner, ok := asObject(object.members[object.find(path[0])].Value)
		if !ok {
			break
		}
		object = inner
	}
	return object, path, nil
}

func (f jsonFormat) set(text string, path []string, value string) (string, error) {
	if ending := lineEnding(text); hasNoValue(text) {
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += ending
		}
		text += "{}" + ending
	}
	object, rest, err := descend(text, path)
	if err != nil {
		return "", err
	}
	at := object.find(rest[0])
	switch {
	case at < 0 && len(rest) == 1:
		return object.add(text, quote(rest[0])+": "+value), nil
	case at < 0:
		return f.set(object.add(text, quote(rest[0])+": {}"), path, value)
	}
	old := object.members[at].Value
	switch {
	case len(rest) == 1 && sameJSON(old, value):
		return text, nil
	case len(rest) == 1:
		return splice(text, old.StartOffset, old.EndOffset, value), nil
	case old.Value.Kind() == 'n':
		return f.set(splice(text, old.StartOffset, old.EndOffset, "{}"), path, value)
	}
	return "", fmt.Errorf("line %d: %q is not an object", 1+strings.Count(text[:old.StartOffset], "\n"), rest[0])
}

func (jsonFormat) isolate(text string, path []string) string {
	object, rest, err := descend(text, path)
	if err != nil || len(rest) > 1 || object.find(rest[0]) < 0 {
		return ""
	}
	member := object.members[object.find(rest[0])]
	return indentAt(text, member.Name.StartOffset) + text[member.Name.StartOffset:member.Value.EndOffset] + "\n"
}

// sameJSON overlooks layout, which a client changes when it writes the file itself.
func sameJSON(old hujson.Value, value string) bool {
	wanted, err := hujson.Parse([]byte(value))
	old = old.Clone()
	old.Minimize()
	wanted.Minimize()
	return err == nil && old.String() == wanted.String()
}

// add writes a last member, laid out like the ones before it.
func (o jsonObject) add(text, member string) string {
	at, ending := beforeBlanks(text, o.shut), lineEnding(text)
	oneLine := !strings.Contains(text[o.open:o.shut], "\n")
	if len(o.members) == 0 {
		outer := ending + indentAt(text, o.open)
		if member = outer + indentStep(text) + member; oneLine {
			return splice(text, at, o.shut, member+outer)
		}
		return splice(text, at, at, member)
	}
	last := o.members[len(o.members)-1]
	lead := ending + indentAt(text, last.Name.StartOffset)
	if oneLine {
		lead = " "
	}
	if _, trailing := o.commaAfter(text, len(o.members)-1); trailing {
		return splice(text, at, at, lead+member+",")
	}
	return splice(splice(text, at, at, lead+member), last.Value.EndOffset, last.Value.EndOffset, ",")
}

// indentStep returns the indent of the first key that has one.
func indentStep(text string) string {
	for line := range strings.Lines(text) {
		if indent := indentAt(line, len(line)); indent != "" && strings.HasPrefix(line, indent+`"`) {
			return indent
		}
	}
	return "  "
}

func (f jsonFormat) remove(text string, path []string) (string, error) {
	if hasNoValue(text) {
		return text, nil
	}
	object, rest, err := descend(text, path)
	at := object.find(cmp.Or(rest...))
	if err != nil || len(rest) > 1 || at < 0 {
		return text, err
	}
	text = object.drop(text, at)
	if len(path) == entryDepth && text[object.open:object.open+2] == "{}" {
		// The emptied section goes too, unless it is all that the file is for: some clients then insist on it.
		if top, _, err := descend(text, path[:1]); err == nil && len(top.members) > 1 {
			return top.drop(text, top.find(path[0])), nil
		}
	}
	return f.remove(text, path) // the key may stand twice
}

// drop takes out a member with one comma, and with its line if it has that to itself. Comments beside it stay.
func (o jsonObject) drop(text string, i int) string {
	start, end := o.members[i].Name.StartOffset, o.members[i].Value.EndOffset
	comma, followed := o.commaAfter(text, i)
	if followed {
		text, o.shut = splice(text, comma, comma+1, ""), o.shut-1
	}
	if len(o.members) == 1 && strings.Trim(text[o.open+1:start]+text[end:o.shut], blanks) == "" {
		return splice(text, o.open+1, o.shut, "")
	}
	// Joined to the line before, what follows the member could fall into a comment.
	from := beforeBlanks(text, start)
	if !strings.Contains(text[from:start], "\n") || strings.Trim(text[end:lineEnd(text, end)], blanks) == "" {
		start = from
	}
	text = splice(text, start, end, "")
	if !followed && i > 0 {
		comma, _ = o.commaAfter(text, i-1)
		text = splice(text, comma, comma+1, "")
	}
	return text
}
