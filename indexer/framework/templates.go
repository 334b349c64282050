package framework

import (
	"bytes"
	"iter"
	"path"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/internal/lazy"
)

// The names that a template invokes.
const (
	memberName = "template member " // what follows a dot: a method or a field
	wordName   = "template word "   // any other word: a tag or a filter
)

// templateExtensions mark a template wherever it lies.
var templateExtensions = strings.Fields(".tmpl .tpl .gohtml .gotmpl .j2 .jinja .jinja2 .djhtml .njk .hbs .ejs .mustache .ftl .ftlh .twig")

// textExtensions mark a template only in a folder of templates.
var textExtensions = strings.Fields(".html .htm .txt .xml .svg .json .eml .csv .md")

// IsTemplate reports whether a path is that of a template. An HTML file elsewhere is one if it holds template syntax.
func IsTemplate(file string) bool {
	ext := path.Ext(file)
	return slices.Contains(templateExtensions, ext) || slices.Contains(textExtensions, ext) && inFolder(file, "templates", "jinja2")
}

var templateToken = lazy.Regexp(`"[^"\n]*"|'[^'\n]*'|\.?[A-Za-z_]\w*`)

// actions yields the offset and the text of each {{ action }}, {% tag %}, <% tag %> and ${expression}.
func actions(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		closers := map[string]string{"{{": "}}", "{%": "%}", "<%": "%>", "${": "}", "*{": "}"}
		for at := 0; at+2 <= len(text); at++ {
			if text[at+1] != '{' && text[at+1] != '%' {
				continue
			}
			opener := text[at : at+2]
			closer, opens := closers[opener]
			if !opens {
				continue
			}
			length := strings.Index(text[at+2:], closer)
			if length < 0 {
				delete(closers, opener) // no later one is closed either
			} else if !yield(at, text[at:at+2+length]) {
				return
			} else {
				at += 2 + length
			}
		}
	}
}

// DescribeTemplate completes the facts of a template, or of an HTML page that may be one.
func DescribeTemplate(facts *lang.Facts, src []byte) {
	f := newFile(facts, "", src)
	isPage := strings.HasPrefix(path.Ext(f.path), ".htm") && !inFolder(f.path, "docs", "doc")
	if !IsTemplate(f.path) && (!isPage || !f.mentions("{{", "{%")) {
		return
	}
	facts.Flags |= graph.Template
	facts.Export(templateKey, nil)
	line, read := 1, 0
	for at, action := range actions(string(src)) {
		line += bytes.Count(src[read:at], []byte{'\n'})
		read = at
		f.readAction(action, site{Line: line})
	}
}

// readAction notes the names in one {{ action }} or {% tag %}, and the templates that it includes.
func (f *File) readAction(action string, at site) {
	includes := strings.Contains(action, "include")
	for _, token := range templateToken().FindAllString(action, -1) {
		switch token[0] {
		case '"', '\'':
			if text := token[1 : len(token)-1]; strings.HasSuffix(text, "/") && includes {
				f.addRendering(text+hole, at) // the rest is added by a filter
			} else if namesTemplate(text) {
				f.addRendering(text, at)
			} else if text != "" && identifier().FindString(text) == text { // as in dictsort:"name"
				f.invokeMember(text, at)
			}
		case '.':
			f.invokeMember(token[1:], at)
		default:
			f.export(invokesKey+wordName+token, at)
		}
	}
}

func (f *File) invokeMember(name string, at site) {
	f.export(invokesKey+memberName+name, at)
	f.exportOnce(membersKey, []byte(name))
}

func namesTemplate(text string) bool {
	ext := path.Ext(text)
	return len(text) > len(ext) && !strings.ContainsAny(text, " \n") && !strings.Contains(text, "://") &&
		(slices.Contains(templateExtensions, ext) || slices.Contains(textExtensions, ext))
}

var templateHole = lazy.Regexp(`(?:\*+/?|%[sv]|\{\w*\}|` + hole + `)+`)

func (f *File) addRendering(name string, at site) {
	name = templateHole().ReplaceAllString(replaceMarked(name, hole), hole)
	for strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../") {
		_, name, _ = strings.Cut(name, "/")
	}
	key := rendersKey + path.Base(name)
	if strings.Contains(path.Base(name), hole) {
		key = rendersKey
	}
	f.export(key, rendering{at, name})
}

// renderers finds the code that names a template, and the templates that are written in strings.
type renderers struct{}

func (renderers) Applies(f *File) bool {
	if f.family != "go" && f.family != "python" && f.family != "javascript" {
		return false
	}
	return f.mentions(".html", "emplate", "render", ".tmpl", "{%") || f.family != "javascript" && f.mentions(".j2", ".txt", ".gohtml", ".tpl")
}

var embedDirective = lazy.Regexp(`^\s*//go:embed (.*)`)

func (renderers) Read(f *File) {
	for _, s := range f.strings {
		for _, text := range f.texts(s) {
			// A name that is all computed, as in name + ".json", is a template's only if it ends like one.
			ext := path.Ext(text)
			vague := strings.Trim(replaceMarked(strings.TrimSuffix(text, ext), ""), hole+"*/") == ""
			loadsFolder := s.within.named("ParseGlob", "ParseFS", "LoadHTMLGlob")
			if namesTemplate(text) && (!vague || ext == ".html" || slices.Contains(templateExtensions, ext)) || loadsFolder {
				f.addRendering(text, f.site(s.line))
			}
		}
		if text := s.literal(); f.family == "python" && strings.Contains(text, "{") {
			for _, action := range actions(text) {
				f.readAction(action, f.site(s.line))
			}
		}
	}
	for _, call := range f.calls {
		if name := call.arg(0).literal(); f.family == "javascript" && call.named("render") && name != "" && !namesTemplate(name) {
			f.addRendering(name+"."+hole, f.site(call.line))
		}
	}
	if f.family == "go" && f.mentions("//go:embed ") {
		readEmbeds(f)
	}
}

// readEmbeds ties the variable below each //go:embed to the templates that it holds.
func readEmbeds(f *File) {
	lines := bytes.Split(f.src, []byte{'\n'})
	for i := range f.Symbols {
		s := &f.Symbols[i]
		if s.Kind != graph.KindVariable || s.DocStart == 0 {
			continue
		}
		for _, line := range lines[s.DocStart-1 : min(s.DocEnd, len(lines))] {
			if m := embedDirective().FindSubmatch(line); m != nil {
				for name := range strings.FieldsSeq(string(m[1])) {
					name = path.Join(path.Dir(f.path), strings.TrimPrefix(strings.Trim(name, "\"`"), "all:"))
					f.addRendering(name, site{int32(i), s.StartLine})
					f.addRendering(name+"/*", site{int32(i), s.StartLine})
				}
			}
		}
	}
}

// fitsTemplate reports whether the end of a template's path, from the start of some folder or of its name, fits a pattern.
func fitsTemplate(pattern, file string) bool {
	parts := strings.Split(strings.TrimPrefix(pattern, "/"), hole)
	rest, last := "/"+file, parts[len(parts)-1]
	if len(parts) == 1 {
		return strings.HasSuffix(rest, "/"+last)
	}
	parts[0] = "/" + parts[0]
	for _, part := range parts[:len(parts)-1] {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			return false
		}
	}
	return strings.HasSuffix(rest, last)
}
