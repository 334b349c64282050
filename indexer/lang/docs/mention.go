package docs

import (
	"path"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/pack"
)

const (
	nameKey = "doc.name:"
	pathKey = "doc.path:"
	idKey   = "doc.id:"
)

// Form says how a doc sets a name.
type Form byte

// The forms.
const (
	Prose   Form = iota // in running text, but spelt like code
	Code                // in a code span, a role or a directive
	Sample              // in a block of code
	Members             // in a directive that pulls in the docs of all its members
)

// Mention is the first place in a section where a doc refers to something.
type Mention struct {
	Doc     string
	Section int32 // the index of the heading's symbol; 0 above the first heading
	Line    int
	Form    Form
	// Text is a path or id as written, or the qualifier of a name ("Context" in "Context.JSON").
	Text string

	key string
}

// NameMentions lists where docs use a name.
func NameMentions(r graph.Reader, name string) []Mention { return lookUp(r, nameKey+name) }

// TitleMentions lists the sections whose whole title is a name, as those of a reference are: "listen" or ".listen". The case
// must match, which tells most names from the words of ordinary titles.
func TitleMentions(r graph.Reader, name string) []Mention {
	var mentions []Mention
	for _, title := range []string{name, "." + name} {
		for _, id := range r.Named(title) {
			if s := r.Symbol(id); s.Kind == graph.KindHeading && s.Name == title {
				mentions = append(mentions, Mention{Doc: s.Path, Section: id.Index, Line: s.NameLine, Form: Code})
			}
		}
	}
	return mentions
}

// IDMentions lists where docs use a feature, scenario or ticket id.
func IDMentions(r graph.Reader, id string) []Mention { return lookUp(r, idKey+id) }

// PathMentions lists where docs use a path that ends in the same name as file.
func PathMentions(r graph.Reader, file string) []Mention { return lookUp(r, pathKey+path.Base(file)) }

func lookUp(r graph.Reader, key string) []Mention {
	var mentions []Mention
	for _, export := range r.Exports(key) {
		for in := pack.NewReader(export.Value); in.More(); {
			mentions = append(mentions, Mention{
				Doc: export.Path, Section: int32(in.Int()), Line: in.Int(), Form: Form(in.Byte()), Text: in.Text(),
			})
		}
	}
	return mentions
}

// publish exports the page's mentions, one value for each key.
func (p *page) publish(facts *lang.Facts) {
	var keys []string
	values := map[string]*pack.Writer{}
	seen := map[Mention]bool{}
	section := 0
	for _, m := range p.mentions {
		for section < len(p.headings) && p.headings[section].start <= m.Line {
			section++
			seen = map[Mention]bool{}
		}
		line := m.Line
		if m.Line = 0; seen[m] {
			continue
		}
		seen[m] = true
		out := values[m.key]
		if out == nil {
			out = new(pack.Writer)
			values[m.key], keys = out, append(keys, m.key)
		}
		out.Int(section)
		out.Int(line)
		out.Byte(byte(m.Form))
		out.Text(m.Text)
	}
	for _, key := range keys {
		facts.Export(key, *values[key])
	}
}
