package tests

import (
	"path"
	"slices"
	"strings"
)

// django runs `manage.py test` for a Django project that has not set up pytest, which then cannot start it.
type django struct{}

func (django) traits() traits {
	return traits{
		name: "django", extensions: ".py", markers: []string{"manage.py"},
		command:    `(manage\.py|django-admin|-m django) test `,
		buildError: `(?m)^(SyntaxError|IndentationError|NameError|SystemCheckError|ImportError: cannot import name)`,
	}
}

func (django) claim(t *tree, file string) (string, bool) {
	dir, ok := t.nearest(path.Dir(file), "manage.py")
	return dir, ok && t.contains(path.Join(dir, "manage.py"), "django") && !t.mentionsPytest(t.pythonProject(file))
}

func (django) plan(t *tree, s suite) []Invocation {
	inv := s.invocation(append(t.python(s.dir), "manage.py", "test"))
	if !s.whole {
		inv.Targets = pythonModules(s.dir, s.tests)
	}
	return []Invocation{inv}
}

// prepare names the project's own runner class through the reporter, so that Django imports that first.
func (django) prepare(x *execution) error {
	const option = "--testrunner"
	words := x.words()
	for i, word := range words {
		if own, ok := strings.CutPrefix(word, option+"="); ok {
			x.Env = append(x.Env, Var{Name: "MARS_DJANGO_RUNNER", Value: own})
		} else if word == option && i+1 < len(words) {
			x.Env = append(x.Env, Var{Name: "MARS_DJANGO_RUNNER", Value: words[i+1]})
		}
	}
	x.Targets = slices.Concat(x.Targets, []string{"--noinput", option, "mars_unittest.DjangoRunner"}) // the last one counts
	return x.installPython("mars_unittest")
}

func (django) read(x *execution) error { return x.readPython() }
