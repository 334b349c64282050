package framework

import (
	"slices"
	"strings"

	"mars/internal/lazy"
)

// A pattern is a URL's path, by segment. A hole in a segment stands for any text within it.
type pattern []string

// anySegments is the segment that stands for any number of them.
const anySegments = hole + hole

// maxSegments bounds the work of a match. What follows in a longer path is not compared.
const maxSegments = 24

var (
	// routeParameter matches <int:id>, {id:[0-9]+}, {rest...}, :id, :id{[0-9]+}? and *rest.
	routeParameter = lazy.Regexp(`<[^>]*>|\$?\{(?:[^{}]|\{[^{}]*\})*\}|:\w+(?:\{[^/]*\}|\([^/]*\))?[?*+]?|\*+\w*`)
	identifier     = lazy.Regexp(`[A-Za-z_]\w*`)
	braces         = lazy.Regexp(`\{[^{}]*\}`)
	placeholder    = lazy.Regexp(`%(?:\(\w+\))?[sdv]|\{\w*\}|\$\w+`)
	urlOrigin      = lazy.Regexp(`^(?:https?|wss?)://[^/]*`)
	marked         = lazy.Regexp(inherited + `[^` + inherited + `]*` + inherited + `|` + reversed + `[^` + reversed + `]*` + reversed)
)

// replaceMarked replaces the parts of a value that marks bracket. Few values have any.
func replaceMarked(value, with string) string {
	if !strings.Contains(value, inherited) && !strings.Contains(value, reversed) {
		return value
	}
	return marked().ReplaceAllString(value, with)
}

// routePath spells a route's path in one way for all frameworks: "/checks/{id}", or "/files/{name...}" for a
// parameter that may span any number of segments.
func routePath(written string) string {
	written = strings.ReplaceAll(replaceMarked(written, hole), hole, "${unknown}")
	return "/" + strings.TrimPrefix(routeParameter().ReplaceAllStringFunc(written, parameter), "/")
}

func parameter(written string) string {
	names := append(identifier().FindAllString(written, 2), "rest")
	name := names[0]
	spans := strings.ContainsAny(written[:1], "*$") || strings.ContainsAny(written[len(written)-1:], "?*+") ||
		strings.Contains(written, "{*") || strings.Contains(written, "...") || strings.Contains(written, ".*") || strings.Contains(written, ".+")
	switch {
	case written == "{$}":
		return ""
	case written[0] == '<' && strings.Contains(written, ":"):
		name, spans = identifier().FindString(written[strings.LastIndexByte(written, ':'):]), names[0] == "path"
	case strings.HasSuffix(written, ":path}"):
		spans = true
	}
	if spans {
		return "{" + name + "...}"
	}
	return "{" + name + "}"
}

var namedGroup = lazy.Regexp(`\(\?P<(\w+)>(?:\\[dw]|\[[\w\\-]+\]|\[\^/[^\]]*\])(?:\+|\{[\d,]+\})\)`)

// regexpPath spells a route that is a regular expression, as far as it is plain text and simple groups.
func regexpPath(written string) string {
	text, anchored := strings.CutSuffix(strings.TrimPrefix(written, "^"), "$")
	text = strings.ReplaceAll(namedGroup().ReplaceAllString(strings.TrimSuffix(text, "/?"), "<$1>"), `\.`, ".")
	if special := strings.IndexAny(text, `()[]{}\*+?|`); special >= 0 {
		return text[:strings.LastIndexByte(text[:special], '/')+1] + "*"
	}
	if !anchored {
		text += "*"
	}
	return text
}

// joinPath puts a path, as routePath spells it, below a prefix.
func joinPath(prefix, rest string) string {
	if prefix = strings.TrimSuffix(prefix, "/"); rest == "/" && prefix != "" {
		return prefix
	}
	return prefix + rest
}

// prefixPath spells a mount's prefix. What is computed is left out, since such a prefix is mostly empty in tests.
// If it is not, the requests fit no route, and so count for all.
func prefixPath(written string) string {
	written = replaceMarked(written, hole)
	return strings.TrimSuffix(routePath(written[strings.LastIndex(written, hole)+1:]), "{rest...}")
}

func routePattern(path string) pattern {
	var p pattern
	for segment := range strings.SplitSeq(path, "/") {
		if strings.Contains(segment, "...}") {
			p = append(p, anySegments)
		} else if segment != "" {
			p = append(p, braces().ReplaceAllString(segment, hole))
		}
	}
	return p.bounded()
}

// isURL reports whether a value is spelt like a URL or its path, perhaps after a computed origin.
func isURL(value string) bool {
	rest := strings.TrimLeft(replaceMarked(value, hole), hole)
	return strings.HasPrefix(value, reversed) ||
		(strings.HasPrefix(rest, "/") || strings.Contains(rest, "://") && urlOrigin().MatchString(rest)) &&
			!strings.ContainsAny(pathOf(rest), " \n")
}

func pathOf(url string) string {
	if end := strings.IndexAny(url, "?#"); end >= 0 {
		url = url[:end]
	}
	return urlOrigin().ReplaceAllString(url, "")
}

// requestPattern reads a URL. A hole at its start may be a base URL, and one at its end may be more of the path.
func requestPattern(url string) pattern {
	path := pathOf(placeholder().ReplaceAllString(url, hole))
	p := pattern(strings.FieldsFunc(strings.ReplaceAll(path, hole+hole, hole), func(r rune) bool { return r == '/' }))
	if len(p) > 0 && strings.HasPrefix(path, hole+"/") {
		p[0] = anySegments
	}
	if last := len(p) - 1; strings.HasSuffix(path, hole) && p[last] == hole {
		p[last] = anySegments
	} else if strings.HasSuffix(path, hole) {
		p = append(p, anySegments)
	}
	return p.bounded()
}

func (p pattern) bounded() pattern {
	if len(p) > maxSegments {
		return append(p[:maxSegments], anySegments)
	}
	return p
}

// specific reports whether a pattern rules anything out: it is the root, or it has some fixed text.
func (p pattern) specific() bool {
	return len(p) == 0 || slices.ContainsFunc(p, func(segment string) bool { return strings.Trim(segment, hole) != "" })
}

// takes reports whether a route's pattern may take a request. The computed start of a URL is a server's address, unless
// the rest shares some text with the route: then it may be the start of the route too.
func (p pattern) takes(request pattern) bool {
	shared := func(segment string) bool { return !strings.Contains(segment, hole) && slices.Contains(p, segment) }
	if len(request) > 0 && request[0] == anySegments && !slices.ContainsFunc(request, shared) {
		request = request[1:]
	}
	return p.overlaps(request)
}

// filled returns a request's pattern with its holes filled by text that only a parameter fits.
func (p pattern) filled() pattern {
	filled := slices.Clone(p)
	for i, segment := range p {
		filled[i] = strings.ReplaceAll(segment, hole, "?")
	}
	return filled
}

// ends reports whether a path may end in p. No path but the root ends in the root.
func (p pattern) ends(path pattern) bool {
	if len(p) == 0 {
		return len(path) == 0
	}
	if !slices.Contains(p, anySegments) && !slices.Contains(path, anySegments) {
		return len(path) >= len(p) && p.overlaps(path[len(path)-len(p):])
	}
	return append(pattern{anySegments}, p...).overlaps(path)
}

// overlaps reports whether some path fits both patterns.
func (p pattern) overlaps(q pattern) bool {
	for len(p) > 0 && len(q) > 0 && p[0] != anySegments && q[0] != anySegments {
		if !segmentsOverlap(p[0], q[0]) {
			return false
		}
		p, q = p[1:], q[1:]
	}
	var fits [maxSegments + 3][maxSegments + 3]bool // whether p[i:] and q[j:] overlap
	for i := len(p); i >= 0; i-- {
		for j := len(q); j >= 0; j-- {
			switch moreP, moreQ := i < len(p), j < len(q); {
			case moreP && p[i] == anySegments, moreQ && q[j] == anySegments:
				fits[i][j] = moreP && fits[i+1][j] || moreQ && fits[i][j+1]
			case moreP && moreQ:
				fits[i][j] = fits[i+1][j+1] && segmentsOverlap(p[i], q[j])
			default:
				fits[i][j] = !moreP && !moreQ
			}
		}
	}
	return fits[0][0]
}

// segmentsOverlap compares the text before the first hole and after the last. It errs towards true.
func segmentsOverlap(a, b string) bool {
	if !strings.Contains(a, hole) {
		a, b = b, a
	}
	startA, _, openA := strings.Cut(a, hole)
	if !openA {
		return strings.EqualFold(a, b)
	}
	startB, _, openB := strings.Cut(b, hole)
	endA, endB := a[strings.LastIndex(a, hole)+1:], b[strings.LastIndex(b, hole)+1:]
	return (strings.HasPrefix(startB, startA) || openB && strings.HasPrefix(startA, startB)) &&
		(strings.HasSuffix(endB, endA) || openB && strings.HasSuffix(endA, endB))
}
