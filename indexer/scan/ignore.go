package scan

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// builtinIgnores names what is never a project's own source unless git tracks it.
const builtinIgnores = "node_modules/\n__pycache__/\n.hg/\n.svn/\n.jj/\n"

// ignoreRules is one ignore file, on top of those of the folders above it.
type ignoreRules struct {
	repo     *repo
	parent   *ignoreRules
	dir      string
	patterns []pattern
}

type pattern struct {
	glob     string
	literal  string // the longest run of plain text, which any match must contain
	negated  bool
	dirOnly  bool
	anchored bool // matched against the path from the rules' folder, not the base name
}

// with returns the rules with those of an ignore file in dir on top.
func (r *ignoreRules) with(dir, text string) *ignoreRules {
	next := &ignoreRules{repo: r.repo, parent: r, dir: dir}
	for line := range strings.Lines(text) {
		if p, ok := parsePattern(line); ok {
			next.patterns = append(next.patterns, p)
		}
	}
	return next
}

// Braces are plain text to git.
var braceEscaper = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)

func parsePattern(line string) (p pattern, ok bool) {
	line = strings.TrimRight(line, "\r\n")
	for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
		line = line[:len(line)-1]
	}
	if strings.HasPrefix(line, "#") {
		return p, false
	}
	line, p.negated = strings.CutPrefix(line, "!")
	line, p.dirOnly = strings.CutSuffix(line, "/")
	p.anchored = strings.Contains(line, "/")
	line = strings.TrimPrefix(line, "/")
	if strings.HasSuffix(line, "/**") {
		line += "/*" // to git it does not match the folder itself
	}
	p.glob = braceEscaper.Replace(line)
	plain, _, _ := strings.Cut(line, "[")
	for run := range strings.FieldsFuncSeq(plain, func(r rune) bool { return strings.ContainsRune(`*?\/`, r) }) {
		if len(run) > len(p.literal) {
			p.literal = run
		}
	}
	return p, line != "" && doublestar.ValidatePattern(p.glob)
}

// ignores reports whether the entry at rel, with the base name given, is ignored.
func (r *ignoreRules) ignores(rel, name string, isDir bool) bool {
	for rules := r; rules != nil; rules = rules.parent {
		for _, p := range slices.Backward(rules.patterns) {
			subject := name
			if p.anchored {
				subject = rel[len(rules.dir):]
			}
			if (isDir || !p.dirOnly) && strings.Contains(subject, p.literal) && doublestar.MatchUnvalidated(p.glob, subject) {
				if !p.negated {
					r.repo.ignoredAny.Store(true)
				}
				return !p.negated
			}
		}
	}
	return false
}
