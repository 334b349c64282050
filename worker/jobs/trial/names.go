package trial

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mars/indexer/change"
	"mars/internal/failure"
	"mars/tools"
)

const (
	mostNames   = 200
	largestFile = 10 << 20
)

// changesIn lists the change by path: the given files and folders, or else what is uncommitted.
func changesIn(ctx context.Context, root string, paths []string) ([]change.File, error) {
	if len(paths) == 0 {
		changes, err := change.Since(ctx, root, "")
		if errors.Is(err, change.ErrNoHistory) {
			return nil, failure.New(failure.Refused, "%s is not a git repo, so nothing says what changed", root).Try("pass --changed-paths")
		}
		return changes, err
	}
	var changes []change.File
	var all []string
	for _, name := range paths {
		if !filepath.IsLocal(name) {
			return nil, failure.New(failure.Refused, "the changed path %s is outside the repo", name)
		}
		if info, err := os.Lstat(filepath.Join(root, name)); err != nil || !info.IsDir() {
			changes = append(changes, change.File{Path: name})
			continue
		}
		if all == nil {
			var err error
			if all, err = tools.ListFiles(ctx, root); err != nil {
				return nil, err
			}
		}
		for _, file := range all {
			if name == "." || strings.HasPrefix(file, name+"/") {
				changes = append(changes, change.File{Path: file})
			}
		}
	}
	return change.Merge(changes), nil
}

// changedNames reads a change as a person would to choose what to search for:
// each changed line gives the function or type that it declares or lies in. A
// file that gives no such name is searched for by its own.
func changedNames(tree *os.Root, changes []change.File) []string {
	var names []string
	for _, c := range changes {
		var own []string
		if kind := KindOf(c.Path); kind == Source || kind == Test {
			for _, version := range versionsOf(tree, c) {
				own = append(own, namesAt(version)...)
			}
		}
		if len(own) == 0 {
			own = []string{path.Base(c.Path)}
		}
		for _, name := range own {
			if len(names) < mostNames && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// versionsOf gives both sides of a change. Where its lines are unknown, all count as changed.
func versionsOf(tree *os.Root, c change.File) []change.Version {
	var text []byte
	if info, err := tree.Lstat(c.Path); err == nil && info.Mode()&fs.ModeType == 0 && info.Size() <= largestFile {
		text, _ = tree.ReadFile(c.Path)
	}
	if here, other, ok := c.Versions(text); ok {
		return []change.Version{here, other}
	}
	whole := change.Version{Lines: strings.Split(strings.TrimPrefix(string(text), "\uFEFF"), "\n")}
	for n := range whole.Lines {
		whole.Changed = append(whole.Changed, n+1)
	}
	return []change.Version{whole}
}

// namesAt finds the declaration that each changed line belongs to, going by indentation.
func namesAt(v change.Version) []string {
	type open struct {
		name   string
		indent int
	}
	var names []string
	var around []open
	for i, line := range v.Lines {
		text := strings.TrimSpace(line)
		if text == "" {
			continue
		}
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		// The end of a long signature stands at the declaration's own indentation.
		for len(around) > 0 && around[len(around)-1].indent >= indent && !strings.ContainsAny(text[:1], "){>") {
			around = around[:len(around)-1]
		}
		if name := declaredBy(line); name != "" {
			around = append(around, open{name, indent})
		}
		if _, changed := slices.BinarySearch(v.Changed, i+1); changed && len(around) > 0 {
			names = append(names, around[len(around)-1].name)
		}
	}
	return slices.Compact(names)
}

// declarations match the first line of a declaration in the common languages, and capture its name.
var declarations = sync.OnceValue(func() []*regexp.Regexp {
	const modifiers = `(?:(?:export|default|declare|pub(?:\(\w+\))?|public|private|protected|` +
		`internal|static|final|abstract|async|override|open|data|unsafe|readonly|get|set) )*`
	return []*regexp.Regexp{
		regexp.MustCompile(`^func (?:\([^)]*\) )?(\w+)`),
		regexp.MustCompile(`^\s*` + modifiers + `(?:def|class|function\*?|fn|fun|func|type|interface|struct|enum|trait) (\w+)`),
		regexp.MustCompile(`^` + modifiers + `(?:const|let|var|val|static) (\w+)`),
		regexp.MustCompile(`^(\w+)(?:: [^=]+)? = `),
		// A class's function, written as a method, as a property that holds an arrow function, or with its type first.
		regexp.MustCompile(`^\s+` + modifiers + `#?(\w+)(?:: [^=]+)? = (?:async )?[(<].*(?:=> \{|[(<])\s*$`),
		regexp.MustCompile(`^\s*` + modifiers +
			`(?:[\w<>\[\]:*&]+ [*&]*)?(?:\w+::)?#?(\w+)(?:<[^(]*>)?\([^'"()]*\)(?:: [^=]+| const| throws .*)? \{\s*$`),
	}
})

// unsearchable are keywords that read like a declaration, and names that stand for their class or file.
var unsearchable = strings.Fields("if for while switch catch function func return else constructor init main new _")

func declaredBy(line string) string {
	const longestDeclaration = 500
	if len(line) > longestDeclaration {
		return ""
	}
	for _, pattern := range declarations() {
		if m := pattern.FindStringSubmatch(line); m != nil {
			keyword, _, _ := strings.Cut(strings.TrimSpace(line), " ")
			if slices.Contains([]string{"if", "for", "switch", "while", "else", "go", "defer"}, keyword) {
				return ""
			}
			if slices.Contains(unsearchable, m[1]) || strings.HasPrefix(m[1], "__") {
				return ""
			}
			return m[1]
		}
	}
	return ""
}
