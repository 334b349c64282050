package docs

import (
	"slices"
	"strings"
	"unicode/utf8"
)

func (p *page) readReST(all []string) {
	var styles []string // a title's level is the order in which its adornment first appears
	literal := -1       // the indent of the line that opened a literal block, while one is open
	for i, line := range all {
		text := strings.TrimLeft(line, " \t")
		indent := len(line) - len(text)
		if text == "" {
			continue
		}
		if literal >= 0 && indent > literal {
			p.scan(text, i+1, Sample)
			continue
		}
		literal = -1
		if style, start := adornment(all, i); style != "" {
			if !slices.Contains(styles, style) {
				styles = append(styles, style)
			}
			p.headings = append(p.headings, heading{title: text, level: slices.Index(styles, style), start: start + 1, line: i + 1})
		}
		if p.readReSTLine(text, i+1) {
			literal = indent
		}
	}
}

// readReSTLine scans a line and reports whether the block indented below it is literal.
func (p *page) readReSTLine(text string, line int) bool {
	rest, marked := strings.CutPrefix(text, ".. ")
	directive, argument, ok := strings.Cut(rest, "::")
	if !marked || !ok {
		p.scanMarkup(text, line)
		return strings.HasSuffix(text, "::")
	}
	argument, _, _ = strings.Cut(argument, "(")
	switch directive[strings.LastIndex(directive, ":")+1:] { // less its domain, as in py:function
	case "code", "code-block", "sourcecode", "doctest", "testcode":
		return true
	case "automodule", "autoclass", "autoexception":
		p.scan(argument, line, Members)
	case "autofunction", "automethod", "autoattribute", "autodata", "autodecorator",
		"function", "method", "class", "attribute", "data", "exception", "module", "decorator":
		p.scan(argument, line, Code)
	default:
		p.scanMarkup(argument, line)
	}
	return false
}

// adornment returns how line i is marked as a title, if it is one, and the index of the title's first line.
func adornment(all []string, i int) (style string, start int) {
	if i+1 == len(all) || isRule(all[i]) || !isRule(all[i+1]) {
		return "", i
	}
	under := all[i+1]
	switch {
	case i > 0 && all[i-1] == under && (i == 1 || all[i-2] == ""):
		return under[:1] + under[:1], i - 1
	case all[i][0] != ' ' && len(under) >= min(4, utf8.RuneCountInString(all[i])):
		return under[:1], i
	}
	return "", i
}

func isRule(line string) bool {
	return len(line) >= 2 && strings.Contains("=-~^\"'`#*+_:.<>", line[:1]) && strings.Trim(line, line[:1]) == ""
}
