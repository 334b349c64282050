package rust

import (
	"strings"

	"mars/indexer/graph"
)

// exampleName is the name of the test case that a block of code in a doc comment becomes.
const exampleName = "doctest"

// examples reads the blocks of code in a file's doc comments, which cargo runs as tests.
func (r *reader) examples(source string, line int) {
	if !strings.Contains(source, "```") {
		return
	}
	var code strings.Builder
	start, isRust, inBlock := 0, false, false
	for text := range strings.Lines(source) {
		text = strings.TrimSpace(text)
		isDoc := strings.HasPrefix(text, "///") || strings.HasPrefix(text, "//!")
		if isDoc {
			text = strings.TrimSpace(text[3:])
		} else {
			inBlock = (inBlock || strings.HasPrefix(text, "/*!") || strings.HasPrefix(text, "/**")) && !strings.HasSuffix(text, "*/")
			isDoc = inBlock
		}
		switch tags, isFence := strings.CutPrefix(text, "```"); {
		case !isDoc:
			start = 0
		case isFence && start == 0:
			start, isRust = line, runsAsTest(tags)
			code.Reset()
		case isFence:
			if isRust {
				r.example(code.String(), start, line)
			}
			start = 0
		case start > 0 && text != "#":
			code.WriteString(strings.TrimPrefix(text, "# ") + "\n")
		case start > 0:
			code.WriteByte('\n')
		}
		line++
	}
}

func runsAsTest(tags string) bool {
	for tag := range strings.FieldsFuncSeq(tags, func(c rune) bool { return c == ',' || c == ' ' || c == '`' }) {
		if tag != "rust" && tag != "no_run" && tag != "should_panic" && !strings.HasPrefix(tag, "edition") {
			return false
		}
	}
	return true
}

// example is a crate of its own, which sees the library only by its name.
func (r *reader) example(code string, start, end int) {
	tree, err := r.parser.Parse([]byte("{\n" + code + "}"))
	if err != nil {
		return
	}
	r.Push()
	defer r.Pop()
	r.AddSymbol(graph.Symbol{Name: exampleName, Kind: graph.KindFunction, Flags: graph.TestCase, StartLine: start, EndLine: end,
		Signature: "```rust"})
	r.Scope, r.LineOffset, r.inExample = r.macros, start-1, true
	r.EnterBlock()
	r.items(tree.Root())
	r.inExample = false
}
