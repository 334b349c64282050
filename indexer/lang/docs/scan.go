package docs

import (
	"net/url"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxMention = 300

// scanMarkup scans a line in which backticks set off code.
func (p *page) scanMarkup(text string, line int) {
	form := Prose
	for {
		part, rest, more := strings.Cut(text, "`")
		p.scan(part, line, form)
		if !more {
			return
		}
		text = strings.TrimLeft(rest, "`")
		if form == Prose && strings.Contains(text, "`") {
			form = Code
		} else {
			form = Prose
		}
	}
}

// scan records the ids, paths and names in a run of text that has one form.
func (p *page) scan(text string, line int, form Form) {
	for _, id := range IDs(text) {
		p.mentions = append(p.mentions, Mention{key: idKey + id, Text: id, Line: line})
	}
	for start := 0; start < len(text); start++ {
		end := start
		for end < len(text) && isTokenByte(text[end]) {
			end++
		}
		if token := strings.TrimRight(text[start:end], ".:-"); len(token) > 1 && len(token) <= maxMention {
			p.addPath(token, line)
			if !strings.ContainsAny(token, `/\`) {
				p.addNames(token, text[start+len(token):], line, form)
			}
		}
		start = end
	}
}

func isWordByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

func isTokenByte(c byte) bool {
	return isWordByte(c) || c >= utf8.RuneSelf || strings.IndexByte(`./\-:#$%@+`, c) >= 0
}

// addPath records a token that may be the path of a file or folder, or a forge's link to one.
func (p *page) addPath(token string, line int) {
	if !strings.ContainsAny(token, `./\`) {
		return
	}
	if _, link, isURL := strings.Cut(token, "://"); isURL {
		_, inRepo, isBlob := strings.Cut(link, "/blob/")
		if !isBlob {
			return
		}
		_, token, _ = strings.Cut(inRepo, "/") // less the branch
	}
	if end := strings.IndexAny(token, "#?:"); end >= 0 {
		token = token[:end]
	}
	if plain, err := url.PathUnescape(token); err == nil {
		token = plain
	}
	token = strings.ReplaceAll(token, `\`, "/")
	ext := path.Ext(token)
	if strings.Contains(token, "/") || len(ext) > 1 && ext == strings.ToLower(ext) && !unicode.IsDigit(rune(ext[1])) {
		token = path.Clean(token)
		p.mentions = append(p.mentions, Mention{key: pathKey + path.Base(token), Text: token, Line: line})
	}
}

// addNames records the parts of a dotted name that read as code, each with the part before it.
func (p *page) addNames(token, after string, line int, form Form) {
	parts := strings.FieldsFunc(token, func(r rune) bool {
		return r != '_' && r != '$' && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
	})
	dotted := len(parts) > 1 && strings.ContainsAny(token, ".:#")
	for i, name := range parts {
		last := i == len(parts)-1
		marked := form == Code || form == Members || dotted && (last || form == Sample) || last && namesCode(after)
		if len(name) < 2 || unicode.IsDigit(rune(name[0])) || !marked && !compound(name) {
			continue
		}
		m := Mention{key: nameKey + name, Line: line, Form: form}
		if form == Members && !last {
			continue
		}
		if dotted && i > 0 {
			m.Text = parts[i-1]
		}
		p.mentions = append(p.mentions, m)
	}
}

// namesCode reports whether the text after a word shows that the word is code.
func namesCode(after string) bool {
	for _, sign := range []string{"(", " function", " method", " class", " struct", " interface"} {
		if strings.HasPrefix(after, sign) {
			return true
		}
	}
	return false
}

// compound reports whether a name is spelt as no word is: snake_case or camelCase.
func compound(name string) bool {
	_, size := utf8.DecodeRuneInString(name)
	return strings.Contains(strings.Trim(name, "_"), "_") ||
		strings.ContainsFunc(name[size:], unicode.IsUpper) && strings.ContainsFunc(name, unicode.IsLower)
}
