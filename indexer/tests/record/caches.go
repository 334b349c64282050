package record

import (
	"regexp"
	"slices"
	"strings"
)

// Python's test files share a process, so one of them fills a cache and the rest only use it. This file
// finds the functions that keep a result. The other runners give each test file fresh modules.

var (
	cacheDecorator = regexp.MustCompile(`(?i)^\s*@[\w.]*(cache|memo|lazy|once|reify|singleton)`)
	// Django's decorators with these names only set HTTP headers.
	notACache = regexp.MustCompile(`never_cache|cache_control`)

	localBinding = regexp.MustCompile(`^\s*(?:for\s+)?([\w, ]+?)\s*(?::[^=]+)?(?:=[^=]|\sin\s)|\bas (\w+)`)
	outerBinding = regexp.MustCompile(`^\s*(?:global|nonlocal)\s+(.+)`)
	// A store is an assignment to a name, an attribute or an item, or a call that adds to a container.
	store      = regexp.MustCompile(`(?:^\s*|=\s*)([\w.]+)(\[.*\])?\s*(?::[^=]+)?=[^=]|([\w.]+)\.(?:setdefault|add|append|extend|update|set)\(`)
	identifier = regexp.MustCompile(`\w+`)
)

// hasCacheDecorator reports whether a decorator may answer calls without running the function.
func hasCacheDecorator(header []string) bool {
	return slices.ContainsFunc(header, func(line string) bool { return cacheDecorator.MatchString(line) && !notACache.MatchString(line) })
}

// keepsResult reports whether a function looks for something in a place that outlives the call, and later
// stores there, as in `if _rates is None: _rates = load()`.
func keepsResult(header, body []string) bool {
	local := map[string]bool{}
	for _, name := range identifier.FindAllString(strings.Join(header, " "), -1) {
		local[name] = name != "self" && name != "cls"
	}
	outer := map[string]bool{}
	for i, line := range body {
		if match := outerBinding.FindStringSubmatch(line); match != nil {
			for _, name := range identifier.FindAllString(match[1], -1) {
				outer[name] = true
			}
		}
		if match := localBinding.FindStringSubmatch(line); match != nil {
			for _, name := range identifier.FindAllString(match[1]+" "+match[2], -1) {
				local[name] = true
			}
		}
		if !strings.ContainsAny(line, "=(") {
			continue
		}
		for _, target := range storedIn(line) {
			base, _, _ := strings.Cut(target, ".")
			if outer[base] || !local[base] && looksUp(body[:i], target) {
				return true
			}
		}
	}
	return false
}

// storedIn returns the places that a line stores into, such as both of `a = b[key] = value`.
func storedIn(line string) []string {
	var targets []string
	for {
		match := store.FindStringSubmatchIndex(line)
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

// looksUp reports whether some line asks if a place holds a value yet.
func looksUp(lines []string, place string) bool {
	if !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, place[strings.LastIndexByte(place, '.')+1:]) }) {
		return false
	}
	name, attribute := regexp.QuoteMeta(place), regexp.QuoteMeta(place[strings.LastIndexByte(place, '.')+1:])
	asks := regexp.MustCompile(`\b` + name + `( is |\.get\(|:\s*$)|\b(not|in|return) ` + name + `\b|= ` + name + `(\[|\s*$)` +
		`|attr\(.*["']` + attribute + `["']`)
	return slices.ContainsFunc(lines, asks.MatchString)
}
