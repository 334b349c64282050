package truth

import (
	"context"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func init() {
	makers["kotlin"] = maker{programs: []string{"kotlinc", "javap"}, extensions: []string{".kt"}, find: findInKotlin}
}

// The parts of what javap prints.
var (
	javapClass  = regexp.MustCompile(`^"([^"]+)"\n[^\n]*?(?:class|interface) ([\w.$]+)([^\n]*)`)
	javapMethod = regexp.MustCompile(`([\w$]+)\([^\n]*\n +descriptor: (\S+)`)
	javapCall   = regexp.MustCompile(`(\d+): invoke(\w+) [^\n]*Method (?:([\w/$]+)\.)?([\w$]+):(\S+)`)
	javapName   = regexp.MustCompile(`[\w/$]+`)
	javapLine   = regexp.MustCompile(`line (\d+): (\d+)`)
)

// findInKotlin compiles the files and reads the calls in their bytecode. A call counts if its line spells the callee's name,
// which leaves out properties and operators. Bytecode has no call of an inline function, and no line for an abstract one.
func findInKotlin(ctx context.Context, c checkout, f *facts) error {
	if _, err := c.run(ctx, "kotlinc", append([]string{"-d", c.scratch}, c.files...)...); err != nil {
		return err
	}
	classes, err := sourceFiles(c.scratch, []string{".class"})
	if err != nil {
		return err
	}
	args := []string{"-c", "-l", "-p", "-s"}
	for _, class := range classes {
		args = append(args, filepath.Join(c.scratch, class))
	}
	listing, err := c.run(ctx, "javap", args...)
	if err != nil {
		return err
	}
	f.checked = c.files
	code := bytecode{facts: f, defaults: map[string]string{}}
	for class := range strings.SplitSeq(listing, "Compiled from ") {
		m := javapClass.FindStringSubmatch(class)
		if m == nil {
			continue
		}
		code.class, code.bases = strings.ReplaceAll(m[2], ".", "/"), javapName.FindAllString(strings.ReplaceAll(m[3], ".", "/"), -1)
		inPackage := "/" + path.Join(path.Dir(code.class), m[1])
		if at := slices.IndexFunc(c.files, func(file string) bool { return strings.HasSuffix("/"+file, inPackage) }); at >= 0 {
			code.path = c.files[at]
			if code.source, err = c.lines(code.path); err != nil {
				return err
			}
			for method := range strings.SplitSeq(class, "\n\n") {
				code.readMethod(method)
			}
		}
	}
	for helper, id := range code.defaults {
		f.calls[id] = append(f.calls[id], f.calls[helper]...)
	}
	return nil
}

// bytecode reads the methods of one class after another.
type bytecode struct {
	*facts
	class, path string
	bases       []string // the words after its name, among which are its direct supertypes
	source      []string
	defaults    map[string]string // by the method that fills in default arguments: the one that it then calls
}

func (b *bytecode) readMethod(listing string) {
	header, table := javapMethod.FindStringSubmatch(listing), javapLine.FindAllStringSubmatch(listing, -1)
	if header == nil || len(table) == 0 {
		return
	}
	id := b.class + "." + header[1] + header[2]
	for _, base := range b.bases {
		b.overrides[id] = append(b.overrides[id], base+"."+header[1]+header[2])
	}
	name, fillsDefaults := strings.CutSuffix(header[1], "$default")
	first, _ := strconv.Atoi(table[0][1])
	declares := regexp.MustCompile(`\bfun\b[^(]*\b` + regexp.QuoteMeta(name) + `\(`)
	for line := min(first, len(b.source)); line > 0 && !fillsDefaults; line-- { // its first instruction is at or below its name
		if declares.MatchString(b.source[line-1]) {
			b.functions[id] = declaration{b.path, line, name}
			break
		}
	}
	for _, call := range javapCall.FindAllStringSubmatch(listing, -1) {
		owner, called := call[3], strings.TrimSuffix(call[4], "$default")
		if owner == "" {
			owner = b.class
		}
		callee, line := owner+"."+call[4]+call[5], lineOfInstruction(table, call[1])
		switch {
		case fillsDefaults && called == name:
			b.defaults[id] = callee
		case line > 0 && line <= len(b.source) && strings.Contains(b.source[line-1], called):
			b.calls[callee] = append(b.calls[callee], at(b.path, line))
			if call[2] == "virtual" || call[2] == "interface" {
				b.mentions[callee] = append(b.mentions[callee], at(b.path, line))
			}
		}
	}
}

func lineOfInstruction(table [][]string, offset string) (line int) {
	wanted, _ := strconv.Atoi(offset)
	for _, row := range table {
		if start, _ := strconv.Atoi(row[2]); start <= wanted {
			line, _ = strconv.Atoi(row[1])
		}
	}
	return line
}
