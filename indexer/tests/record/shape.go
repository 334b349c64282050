package record

import (
	"strings"

	"github.com/cespare/xxhash/v2"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/query"
)

// A shape is a source file reduced to hashes, which say what kind of difference there is between two versions.
type shape struct {
	// functions are in source order. Each one's hash covers its own lines, without the bodies of the functions in it.
	functions []function
	// outline covers all that can have an effect although no function runs: everything but the functions' bodies.
	outline uint64
	// topLevel covers the code outside functions, less imports and comments.
	topLevel uint64
}

type function struct {
	key         string // the same in every version of the file
	name        string
	first, last int
	hash        uint64
}

func splitLines(source []byte) []string {
	return strings.Split(strings.ReplaceAll(strings.TrimRight(string(source), "\r\n"), "\r\n", "\n"), "\n")
}

// shapeOf takes a file's symbols, the file's own first, and its lines.
func shapeOf(symbols []graph.Symbol, lines []string) shape {
	var s shape
	// For each line, the function whose body holds it, and the one whose header or closing line it is. They count from 1.
	inBody, inFrame := make([]int, len(lines)+1), make([]int, len(lines)+1)
	keys := lang.Keys(symbols)
	for i, symbol := range symbols {
		if !query.IsCallable(symbol) || symbol.StartLine < 1 || symbol.EndLine > len(lines) {
			continue
		}
		s.functions = append(s.functions, function{key: keys[i], name: symbol.Name, first: symbol.StartLine, last: symbol.EndLine})
		first, last := bodyOf(symbol, lines)
		for line := symbol.StartLine; line <= symbol.EndLine; line++ {
			// A docstring can be read without a call, as a command's help is.
			if isDoc := symbol.DocStart <= line && line <= symbol.DocEnd; first <= line && line <= last && !isDoc {
				inBody[line], inFrame[line] = len(s.functions), 0
			} else {
				inFrame[line] = len(s.functions)
			}
		}
	}
	digests := make([]*xxhash.Digest, len(s.functions)+1) // the first is the outline's
	for i := range digests {
		digests[i] = xxhash.New()
	}
	topLevel, comment := xxhash.New(), query.DialectOf(symbols[0].Language).Comment
	for i, text := range lines {
		body, frame := inBody[i+1], inFrame[i+1]
		text += "\n"
		_, _ = digests[body].WriteString(text) // writing to a hash cannot fail
		if frame != 0 {
			_, _ = digests[frame].WriteString(text)
		} else if body == 0 && isStatement(text, comment) {
			_, _ = topLevel.WriteString(text)
		}
	}
	for i := range s.functions {
		s.functions[i].hash = digests[i+1].Sum64()
	}
	s.outline, s.topLevel = digests[0].Sum64(), topLevel.Sum64()
	return s
}

// bodyOf returns the lines that run only when the function is called. The header ends where its brackets balance.
func bodyOf(symbol graph.Symbol, lines []string) (first, last int) {
	first = max(symbol.NameLine, symbol.StartLine)
	for depth := 0; first <= symbol.EndLine; first++ {
		text := lines[first-1]
		if depth += strings.Count(text, "(") + strings.Count(text, "[") - strings.Count(text, ")") - strings.Count(text, "]"); depth <= 0 {
			break
		}
	}
	if familyOf(symbol.Language) == pythonFamily {
		return first + 1, symbol.EndLine
	}
	return first + 1, symbol.EndLine - 1 // other code may follow the closing brace
}

func isStatement(line, comment string) bool {
	line = strings.TrimSpace(line)
	for _, prefix := range []string{comment, "/*", "* ", "*/", "import ", "from "} {
		if strings.HasPrefix(line, prefix) {
			return false
		}
	}
	return line != "" && line != "*"
}

// hashes returns the functions' hashes by key.
func (s shape) hashes() map[string]uint64 {
	hashes := make(map[string]uint64, len(s.functions))
	for _, f := range s.functions {
		hashes[f.key] = f.hash
	}
	return hashes
}

func familyOf(language string) string { return query.DialectOf(language).Family }

// The families of language that have a collector.
var goFamily, pythonFamily, scriptFamily = familyOf("go"), familyOf("python"), familyOf("typescript")
