package forge

import (
	"regexp"
	"strings"

	"mars/internal/lazy"
	"mars/internal/plain"
)

// wordJoiner takes no room on the page. Inside a mention or a reference, it keeps the forge from seeing one.
const wordJoiner = "\u2060"

// triggers match what makes a forge act, or makes Markdown hide or rewrite text. The word joiner goes after the first group.
var triggers = []func() *regexp.Regexp{
	lazy.Regexp(`(@)()`),                          // a mention
	lazy.Regexp(`(#)([^\s#])`),                    // an issue, which a word such as "fixes" would close
	lazy.Regexp(`(!|[A-Za-z]-)([\d\\*_~` + "`])"), // a merge request, GH-1, or a key of an outside tracker
	lazy.Regexp(`(?i)(:|\bwww)(\\?/\\?/|\.\w)`),   // a URL, which can name an issue too
	lazy.Regexp(`(?m)^([\s>]*)(/)`),               // a quick action, or a bot's command
	lazy.Regexp(`(<)([A-Za-z/!?])`),               // HTML, and comments that would pass for markers
	lazy.Regexp(`(&)([#A-Za-z\d])`),               // an entity, which can spell any of the above, or an epic
	lazy.Regexp(`(\])([(:\[])`),                   // a link or an image
	lazy.Regexp(`(\[)([A-Za-z])`),                 // [skip ci], and GitLab's [issue:1]
}

// Inert makes text from an issue, a repo or a model safe to post, and cuts it to about limit bytes. It looks the same,
// but it mentions nobody, refers to no issue, runs no command, and holds no link, image or HTML.
func Inert(text string, limit int) string {
	text, cut := plain.Cut(plain.Text(strings.TrimSpace(text)), limit)
	for _, trigger := range triggers {
		text = trigger().ReplaceAllString(text, "${1}"+wordJoiner+"${2}")
	}
	if cut {
		text += "…"
	}
	return text
}

// InertLine is Inert on one line, for titles and the items of a list.
func InertLine(text string, limit int) string { return Inert(plain.Line(text), limit) }

// Quote is Inert as a block quote. Whatever the text leaves open, such as a code block, ends with the quote.
func Quote(text string, limit int) string {
	return "> " + strings.ReplaceAll(Inert(text, limit), "\n", "\n> ")
}

const markerStart, markerEnd = "<!-- mars:", " -->"

// Mark ends a post with a hidden marker. key names the post, and must be text of mars's own.
func Mark(body, key string) string { return body + "\n\n" + markerStart + key + markerEnd }

// MarkOf returns the key with which a post was marked, or "". Anyone can write a marker, so check the author too.
func MarkOf(body string) string {
	body = strings.TrimSpace(body)
	key, marked := strings.CutPrefix(body[strings.LastIndex(body, "\n")+1:], markerStart)
	if key, ended := strings.CutSuffix(key, markerEnd); marked && ended {
		return key
	}
	return ""
}

// titleWith is the title for a forge that knows a draft by a prefix.
func (p Proposal) titleWith(prefix string) string {
	if p.Draft {
		return prefix + p.Title
	}
	return p.Title
}

// line is the description within GitHub's limit of 140 characters.
func (s Status) line() string {
	text, _ := plain.Cut(plain.Line(s.Description), 140)
	return text
}

// PlainTitle is a pull request's title without the prefix that marks a draft on GitLab and Gitea.
func (i Issue) PlainTitle() string { return draftPrefix().ReplaceAllString(i.Title, "") }

var draftPrefix = lazy.Regexp(`(?i)^((draft|wip):|\[(draft|wip)\]|\(draft\))\s*`)
