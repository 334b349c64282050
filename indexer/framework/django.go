package framework

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/internal/lazy"
)

// django reads URL confs, and what Django finds by convention: settings, apps, models, the admin, template
// tags and management commands.
type django struct{}

// The names under which Django's parts are registered.
const (
	adminName     = "django admin"
	commandName   = "django command "
	attributeName = "django attribute "
)

func (django) Applies(f *File) bool {
	return f.family == "python" && (f.mentions("django", "rest_framework", "urlpatterns") || isSettings(f) || isCommand(f))
}

func isSettings(f *File) bool {
	return f.Flags&graph.TestFile == 0 &&
		(f.mentions("INSTALLED_APPS", "ROOT_URLCONF") && !f.mentions("from django.conf import settings") ||
			strings.Contains(f.path, "settings") && f.mentions("import *", "MIDDLEWARE", "TEMPLATES", "DATABASES"))
}

func isCommand(f *File) bool { return strings.HasSuffix(path.Dir(f.path), "management/commands") }

func (d django) Read(f *File) {
	for _, call := range f.calls {
		switch {
		case call.named("path", "re_path", "url") && call.of.name() != "os" && len(call.args) > 1 && f.declaresRoutes():
			d.readURL(f, call)
		case call.named("call_command"):
			f.invoke(commandName+call.arg(0).literal(), call.line)
		case call.decorator && call.of.named("register") && inFolder(f.path, "templatetags"):
			name := call.arg(0, "name").literal()
			if call.named("inclusion_tag", "simple_tag") {
				name = call.arg(-1, "name").literal()
			}
			symbol := f.decorated(call)
			f.register(symbol, wordName+cmp.Or(name, f.Symbols[symbol].Name), true)
		}
	}
	d.readSymbols(f)
	if !f.servesTests() && !IsMigration(f.path) {
		d.readAttributeNames(f)
	}
}

func (d django) readURL(f *File, call *expr) {
	view := call.arg(1, "view")
	if view == nil || call.arg(0, "route") == nil {
		return
	}
	written := d.pathOf(f, call)
	for outer := call.within; outer != nil; outer = outer.within { // include([path(...), ...])
		if outer.named("path", "re_path", "url") {
			written = strings.TrimSuffix(d.pathOf(f, outer), "*") + written
		}
	}
	if view.named("include") {
		if target := view.arg(0).items(); len(target) > 0 && target[0].kind != callExpr {
			f.addMount(call, call.assigned, strings.TrimSuffix(written, "*"), target[0])
		}
		return
	}
	r := route{Method: anyMethod, Path: written, Router: call.assigned, Name: call.arg(3, "name").literal(), Rooted: true, OnlyRequested: true}
	if view.named("urls") {
		r.Path, r.Shared = strings.TrimSuffix(written, "*")+"*", namesIn(view.of, 0)
		f.export(invokesKey+adminName, site{int32(len(f.Symbols) + len(f.routes)), call.line})
	} else {
		r.Handlers = namesIn(view, maxWrappers)
	}
	f.addRoute(r, f.owner(call.line), call.line, call.endLine, 0)
}

func (django) pathOf(f *File, call *expr) string {
	values := f.texts(call.arg(0, "route"))
	written := slices.MinFunc(values, func(a, b string) int { return strings.Count(a, hole) - strings.Count(b, hole) })
	if call.named("path") {
		return written
	}
	return regexpPath(written)
}

// readSymbols notes what Django loads as it starts, and what it runs only on demand.
func (django) readSymbols(f *File) {
	in := func(name string) bool { return path.Base(f.path) == name+".py" || path.Base(path.Dir(f.path)) == name }
	settings, urls := isSettings(f), f.mentions("urlpatterns") && f.declaresRoutes()
	if settings {
		f.Export(settingsKey, nil)
	}
	for i := range f.Symbols {
		s, index := &f.Symbols[i], int32(i)
		isClass := s.Kind == graph.KindClass
		switch {
		case f.Flags&graph.TestFile != 0:
		case settings, i == 0 && (urls || in("models") || in("admin") || in("templatetags")):
			f.notes.Startup = append(f.notes.Startup, index)
		case urls && s.Parent == 0 && !isCallable(s) && !isClass, isClass && (in("models") || strings.Contains(s.Signature, "Config)")):
			f.notes.Startup = append(f.notes.Startup, index) // a query can return any model, named or not
		case isClass && in("admin") && s.Parent == 0 && strings.Contains(s.Signature, "Admin"):
			f.register(index, adminName, true)
		case s.Name == "Command" && isCommand(f):
			f.register(index, commandName+strings.TrimSuffix(path.Base(f.path), ".py"), false)
			f.register(index, commandName, false) // for a name that is computed
		case s.Kind == graph.KindMethod && isPlainModel(f, &f.Symbols[s.Parent]) && !isModelHook(s.Name):
			f.register(index, attributeName+s.Name, false)
		}
	}
}

// isPlainModel reports whether a class inherits from Django's Model alone, so that the methods which
// outside code calls on it are known.
func isPlainModel(f *File, class *graph.Symbol) bool {
	return strings.HasSuffix(class.Signature, "(models.Model)") && !f.mentions("getattr(self,")
}

// isModelHook reports whether Django itself may call a model's method of this name.
func isModelHook(name string) bool {
	hooks := []string{"delete", "adelete", "asave", "full_clean", "from_db", "natural_key", "check", "serializable_value"}
	starts := []string{"_", "save", "clean", "validate", "has_", "refresh_", "arefresh_", "prepare_"}
	return slices.Contains(hooks, name) || strings.HasPrefix(name, "get_") && isModelGetter(name) ||
		slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(name, start) })
}

func isModelGetter(name string) bool {
	return slices.ContainsFunc([]string{"_url", "_display", "_fields", "_constraints", "_by_", "_order"}, func(part string) bool {
		return strings.Contains(name, part)
	})
}

var attributePath = lazy.Regexp(`^[-a-z_][a-z0-9_.]*$`)

// readAttributeNames notes the names by which an admin, a form or a serializer may ask a model for a method:
// in a string such as "owner.full_name", or as a field of its own.
func (django) readAttributeNames(f *File) {
	reflects := f.mentions("getattr(", "attrgetter(", "methodcaller(")
	for _, s := range f.strings {
		owner := &f.Symbols[f.owner(s.line)]
		inClass := owner.Kind == graph.KindClass || owner.Kind == graph.KindField || owner.Parent != 0 && strings.HasPrefix(owner.Name, "get_")
		if text := s.literal(); (inClass || reflects) && attributePath().MatchString(text) {
			for _, name := range identifier().FindAllString(strings.ReplaceAll(text, "__", "."), -1) {
				f.invoke(attributeName+name, s.line)
			}
		}
	}
	for i := range f.Symbols {
		s := &f.Symbols[i]
		if class := &f.Symbols[s.Parent]; s.Kind == graph.KindField && strings.HasSuffix(class.Signature, ")") && !isPlainModel(f, class) {
			f.invoke(attributeName+s.Name, s.StartLine)
		}
	}
}
