package record

import (
	"regexp"
	"slices"
	"strings"

	"mars/internal/lazy"
)

// Python's test files share a process, so one of them fills a cache and the rest only use it. This file
// finds the functions that keep a result. The other runners give each test file fresh modules.

var (
	cacheDecorator = lazy.Regexp(`(?i)^\s*@[\w.]*(cache|memo|lazy|once|reify|singleton)`)
	// These keep the result on the object, so it lasts only as long as that does.
	propertyDecorator = lazy.Regexp(`^\s*@[\w.]*(cached_property|reify)\b`)
	// Django's decorators with these names only set HTTP headers.
	notACache = lazy.Regexp(`never_cache|cache_control`)

	localBinding = lazy.Regexp(`^\s*(?:for\s+)?([\w, ]+?)\s*(?::[^=]+)?(?:=[^=]|\sin\s)|\bas (\w+)`)
	outerBinding = lazy.Regexp(`^\s*(?:global|nonlocal)\s+(.+)`)
	// A store is an assignment to a name, an attribute or an item, or a call that adds to a container.
	store = lazy.Regexp(`(?:^\s*|=\s*|^\s*if .*:\s+)([\w.]+)(\[.*\])?\s*(?::[^=]+)?=[^=]` +
		`|([\w.]+)\.(?:setdefault|add|append|extend|update|set)\(`)
	call       = lazy.Regexp(`(?:^|[^\w.]|\bself\.|\bcls\.)(\w+)\(`)
	returns    = lazy.Regexp(`\breturn\b`)
	catches    = lazy.Regexp(`^\s*except\b`)
	identifier = lazy.Regexp(`\w+`)
)

// hasCacheDecorator reports whether a decorator may answer calls without running the function.
func hasCacheDecorator(header []string) bool {
	return slices.ContainsFunc(header, func(line string) bool { return cacheDecorator().MatchString(line) && !notACache().MatchString(line) })
}

// A pythonFunction is a function's text, split at the end of its header.
type pythonFunction struct {
	name         string
	header, body []string
}

// lastingStores returns, for each line of the body, the places that it stores into and that outlive the call.
func (f pythonFunction) lastingStores() [][]string {
	local, outer := map[string]bool{}, map[string]bool{}
	for _, name := range identifier().FindAllString(strings.Join(f.header, " "), -1) {
		local[name] = name != "self" && name != "cls"
	}
	stores := make([][]string, len(f.body))
	for i, line := range f.body {
		if match := outerBinding().FindStringSubmatch(line); match != nil {
			for _, name := range identifier().FindAllString(match[1], -1) {
				outer[name] = true
			}
		}
		if match := localBinding().FindStringSubmatch(line); match != nil {
			for _, name := range identifier().FindAllString(match[1]+" "+match[2], -1) {
				local[name] = true
			}
		}
		for _, place := range storedIn(line) {
			if base, _, _ := strings.Cut(place, "."); outer[base] || !local[base] {
				stores[i] = append(stores[i], place)
			}
		}
	}
	return stores
}

// guardedWork returns the positions in the body of the lines that run only while some place is empty, as load() does in
// `if _rates is None: _rates = load()`. storedBy gives the places that each function of the file stores into, since a
// call of one may fill the place too.
func (f pythonFunction) guardedWork(storedBy map[string][]string) (first, last int, found bool) {
	first = len(f.body)
	for at, places := range f.lastingStores() {
		for _, match := range call().FindAllStringSubmatch(f.body[at], -1) {
			places = append(places, storedBy[match[1]]...)
		}
		for _, place := range places {
			lookup := findLookup(f.body[:at+1], place)
			if lookup < 0 {
				continue
			}
			end := -1
			switch between := f.body[lookup:at]; {
			case slices.ContainsFunc(between, returns().MatchString):
				end = len(f.body) - 1
			case lookup == at && strings.HasPrefix(strings.TrimSpace(f.body[at]), "if "):
				end = at
			case indentOf(f.body[at]) > indentOf(f.body[lookup]) || slices.ContainsFunc(between, catches().MatchString):
				depth := min(indentOf(f.body[lookup]), indentOf(f.body[at])-1)
				for end = at; end+1 < len(f.body) && (indentOf(f.body[end+1]) > depth || strings.TrimSpace(f.body[end+1]) == ""); {
					end++
				}
			}
			if end >= 0 {
				first, last, found = min(first, lookup), max(last, end), true
			}
		}
	}
	return first, last, found
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// storedIn returns the places that a line stores into, such as both of `a = b[key] = value`.
func storedIn(line string) []string {
	var targets []string
	for {
		match := store().FindStringSubmatchIndex(line)
		switch {
		case match == nil:
			return targets
		case match[2] < 0:
			return append(targets, line[match[6]:match[7]])
		case strings.Contains(line[:match[2]], "("): // a keyword argument
			return targets
		}
		targets, line = append(targets, line[match[2]:match[3]]), line[match[1]-1:]
	}
}

// findLookup returns the first line that asks if a place holds a value yet, or -1.
func findLookup(lines []string, place string) int {
	attribute := place[strings.LastIndexByte(place, '.')+1:]
	if !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, attribute) }) {
		return -1
	}
	name := regexp.QuoteMeta(place)
	asks := regexp.MustCompile(`\b` + name + `( is |\.get\(|:\s*$)|\b(not|in|return) ` + name + `\b|= ` + name + `(\[|\s*$)` +
		`|attr\(.*["']` + regexp.QuoteMeta(attribute) + `["']`)
	return slices.IndexFunc(lines, asks.MatchString)
}
