package install

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlFormat edits TOML, in which a setting can be reached by table headers, dotted keys, inline tables or any mix of them.
type tomlFormat struct{}

// statement is a table's header or an assignment, and its place in the text.
type statement struct {
	path []string
	// table is the part of path that goes without saying in an assignment which follows this statement.
	table      []string
	start, end int // without a comment that follows
	value      int // where its value starts; 0 for a header
	inline     bool
}

func (tomlFormat) set(text string, path []string, value string) (string, error) {
	statements, err := readTOML(text)
	if err != nil {
		return "", err
	}
	text = setTOML(text, statements, path, value)
	if _, err := readTOML(text); err != nil {
		return "", fmt.Errorf("it has no table %s that could take the setting", strings.Join(path[:len(path)-1], "."))
	}
	return text, nil
}

func setTOML(text string, statements []statement, path []string, value string) string {
	assignment := func(table []string) string { return strings.Join(path[len(table):], ".") + " = " + value }
	var holder, neighbour *statement
	for i, s := range statements {
		switch shared := sharedKeys(s.path, path); {
		case s.value > 0 && slices.Equal(s.path, path):
			if sameTOML(text[s.value:s.end], value) {
				return text
			}
			return splice(text, s.value, s.end, value)
		case s.value > 0 && shared == len(s.path) && text[s.value] == '{':
			holder = &statements[i]
		case !s.inline && shared >= max(entryDepth, len(s.table)) && (neighbour == nil || shared >= sharedKeys(neighbour.path, path)):
			neighbour = &statements[i]
		}
	}
	ending := lineEnding(text)
	switch {
	case holder != nil:
		at, comma := beforeBlanks(text, holder.end-1), ", "
		if at == holder.value+1 {
			comma = ""
		}
		return splice(text, at, at, comma+assignment(holder.path))
	case neighbour != nil:
		at := lineEnd(text, neighbour.end)
		return splice(text, at, at, ending+indentAt(text, neighbour.start)+assignment(neighbour.table))
	}
	table := "[" + strings.Join(path[:entryDepth], ".") + "]" + ending + assignment(path[:entryDepth])
	switch {
	case text == "":
		return table + ending
	case strings.HasSuffix(text, "\n"):
		return text + ending + table + ending
	}
	return text + ending + ending + table
}

func sameTOML(a, b string) bool {
	var both struct{ A, B any }
	return toml.Unmarshal([]byte("A = "+a+"\nB = "+b), &both) == nil && reflect.DeepEqual(both.A, both.B)
}

func (tomlFormat) isolate(text string, path []string) string {
	statements, _ := readTOML(text) // it has been read for the edit
	var lines strings.Builder
	end := 0
	for _, s := range statements {
		if sharedKeys(s.path, path) == len(path) && s.start >= end {
			lines.WriteString(text[s.start:s.end] + "\n")
			end = s.end
		}
	}
	return lines.String()
}

func (tomlFormat) remove(text string, path []string) (string, error) {
	for {
		statements, err := readTOML(text)
		if err != nil {
			return "", err
		}
		// The last goes first, since a header's assignments would otherwise fall into the table before it.
		slices.Reverse(statements)
		at := slices.IndexFunc(statements, func(s statement) bool { return sharedKeys(s.path, path) == len(path) })
		if at < 0 {
			return text, nil
		}
		text = statements[at].drop(text)
	}
}

// drop takes a statement out with its line, or with its comma. A header takes the empty line above it along.
func (s statement) drop(text string) string {
	if s.inline {
		if before := beforeBlanks(text, s.start); text[before-1] == ',' {
			return splice(text, before-1, s.end, "")
		}
		return text[:s.start] + strings.TrimLeft(text[s.end:], ", \t")
	}
	withoutEnding := func(text string) string { return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r") }
	before := text[:lineStart(text, s.start)]
	if above := withoutEnding(before); s.value == 0 && (above == "" || strings.HasSuffix(above, "\n")) {
		before = above
	}
	_, after, ended := strings.Cut(text[s.end:], "\n")
	if !ended {
		return withoutEnding(before)
	}
	return before + after
}

func sharedKeys(a, b []string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// readTOML lists the statements in the order of the text, those within inline tables too.
func readTOML(text string) ([]statement, error) {
	var whole struct{}
	if err := toml.Unmarshal([]byte(text), &whole); err != nil {
		message := strings.TrimPrefix(err.Error(), "toml: ")
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := syntax.Position()
			message = fmt.Sprintf("line %d, column %d: %s", line, column, message)
		}
		return nil, errors.New(message)
	}
	ends := expressionEnds(text)
	var statements []statement
	var table []string
	var parser unstable.Parser
	for parser.Reset([]byte(text)); parser.NextExpression(); ends = ends[1:] {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			statements = append(statements, readAssignment(text, node, statement{table: table, end: ends[0]})...)
		} else {
			header := statement{end: ends[0]}
			table, header.start, _ = keyOf(node)
			header.path, header.table = table, table
			statements = append(statements, header)
		}
	}
	return statements, parser.Error()
}

// expressionEnds returns where each header or assignment ends. The parser gives only starts, so that is before the next one,
// or before the next comment.
func expressionEnds(text string) (ends []int) {
	open := false
	endBefore := func(offset int) {
		if open {
			ends, open = append(ends, beforeBlanks(text, offset)), false
		}
	}
	parser := unstable.Parser{KeepComments: true}
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		for node := parser.Expression(); node != nil; node = node.Next() {
			if node.Kind == unstable.Comment {
				endBefore(int(node.Raw.Offset))
				continue
			}
			_, start, _ := keyOf(node)
			endBefore(lineStart(text, start))
			open = true
		}
	}
	endBefore(len(text))
	return ends
}

// readAssignment completes s, which has its table and its end, and adds the assignments of an inline table.
func readAssignment(text string, node *unstable.Node, s statement) []statement {
	key, start, end := keyOf(node)
	s.path, s.start, s.value = slices.Concat(s.table, key), start, len(text)-len(strings.TrimLeft(text[end:], " \t="))
	statements := []statement{s}
	if node.Value().Kind != unstable.InlineTable {
		return statements
	}
	for member := node.Value().Child(); member != nil; member = member.Next() {
		delimiter := s.end - 1
		if next := member.Next(); next != nil {
			_, start, _ := keyOf(next)
			delimiter = beforeBlanks(text, start) - 1
		}
		inner := statement{table: s.path, end: beforeBlanks(text, delimiter), inline: true}
		statements = append(statements, readAssignment(text, member, inner)...)
	}
	return statements
}

func keyOf(node *unstable.Node) (key []string, start, end int) {
	for parts := node.Key(); parts.Next(); {
		part := parts.Node()
		if key == nil {
			start = int(part.Raw.Offset)
		}
		key, end = append(key, string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
	}
	return key, start, end
}
