package typescript

import (
	"bytes"

	"mars/internal/lazy"
)

var (
	opensType = lazy.Regexp(`^(export )?(declare )?(interface|type) \w`)
	variance  = lazy.Regexp(`(?:^|[<,])\s*(in out|in|out) [A-Z]\w*(?:$|[,>]| extends | =)`)
)

// respell rewrites, byte for byte, the valid TypeScript that the grammar cannot read, where one
// error can cost the rest of a file:
//
//   - a generic call signature on the line after another member, with no semicolon between;
//   - `export type *`;
//   - the variance of a type parameter, as in `<out T>`.
func respell(src []byte) []byte {
	out := bytes.Clone(src)
	typeIndent := -1 // of the interface or type alias that is open
	var previous []byte
	for line := range bytes.Lines(out) {
		code := bytes.TrimSpace(line)
		if len(code) == 0 || code[0] == '*' || code[0] == '/' {
			continue
		}
		indent := len(line) - len(bytes.TrimLeft(line, " \t"))
		switch first := code[0]; {
		case bytes.HasPrefix(code, []byte("export type *")):
			copy(code, "export      *")
		case (first == 'e' || first == 'd' || first == 'i' || first == 't') && opensType().Match(code):
			typeIndent = indent
		case first == '<' && typeIndent >= 0 && indent > typeIndent && endsType(previous):
			line[indent-1] = ';'
		case indent <= typeIndent && first != '>':
			typeIndent = -1
		}
		blankVariance(code)
		previous = code
	}
	return out
}

func endsType(line []byte) bool {
	line, _, _ = bytes.Cut(line, []byte(" //"))
	line = bytes.TrimSpace(line)
	return len(line) > 0 && !bytes.ContainsAny(line[len(line)-1:], "{(<,;:=|&?") && !bytes.HasSuffix(line, []byte("=>"))
}

func blankVariance(code []byte) {
	for _, clue := range []string{"out ", "<in ", ", in "} {
		if !bytes.Contains(code, []byte(clue)) && !bytes.HasPrefix(code, []byte("in ")) {
			continue
		}
		// Neighbours share a comma, so one pass finds only every other one.
		for range 2 {
			for _, match := range variance().FindAllSubmatchIndex(code, -1) {
				copy(code[match[2]:match[3]], "      ")
			}
		}
		return
	}
}
