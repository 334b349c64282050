package impact

import (
	"strings"
	"testing"

	"mars/indexer/query/querytest"
)

const pythonApp = `
-- pyproject.toml --
-- app/__init__.py --
from .core import a
from .core import b
VERSION = "1.0"
-- app/core.py --
import json
def a(): return 1
def b(): return json.dumps(2)
def c(): return open("c")
def untested(): return 4
-- app/registry.py --
handlers = {}
class Plugin:
    def __init_subclass__(cls): handlers[cls.__name__] = cls
def register(f):
    handlers[f.__name__] = f
    return f
-- app/handlers.py --
from functools import lru_cache
from app.registry import register, Plugin
@register
def greet(): return "hi"
@register
def leave(): return "bye"
@lru_cache(maxsize=10)
def unused(): return "never"
class Csv(Plugin): pass
def send(): pass
-- app/apps.py --
class Config(AppConfig): pass
-- tests/test_patch.py --
from unittest import mock
def test_patch(): mock.patch("app.handlers.send").start()
-- app/prompting.py --
from pathlib import Path
def load(name): return (Path(__file__).parent / "prompts" / f"{name}.md").read_text()
-- app/prompts/en/hello.md --
Hello
-- app/mail/send.py --
def body(name): return open(f"{__file__}/../{name}.md").read()
-- app/mail/welcome.md --
Welcome
-- app/mail/README.md --
About
-- docs/guide.md --
Guide
-- app/links.py --
def where(): return "/docs"
-- tests/test_links.py --
from app.links import where
def test_links(): where()
-- tests/test_b.py --
from app import b
def test_b(): b()
-- tests/test_c.py --
from app.core import c
def test_c(): c()
-- tests/test_registry.py --
import app.handlers
from app.registry import handlers
def test_greet(): assert "gr" + "eet" in handlers
-- tests/test_prompt.py --
from app.prompting import load
def test_prompt(): load("en/hel" + "lo")
-- tests/test_mail.py --
from app.mail.send import body
def test_mail(): body("wel" + "come")
-- tests/projects/first/plugins/__init__.py --
from .code import hook
-- tests/projects/first/plugins/code.py --
def hook(): return "sample"
-- tests/test_projects.py --
def test_first(): generate("tests/projects/first/")
-- examples/hello/__init__.py --
from .words import text
-- examples/hello/words.py --
def text(): return "example"
-- tests/test_examples.py --
def test_all(): run_each(ROOT / "examples")
-- tests/env/conftest.py --
import pytest
@pytest.fixture(autouse=True)
def environment(monkeypatch): monkeypatch.setenv("A", "1")
-- tests/env/test_env.py --
def test_env(): pass
`

const goApp = `
-- go.mod --
module m
-- p/p.go --
package p

import "strings"

const Limit = 1

func A(n int) int { return n }

func Untested() string { return strings.ToUpper("a") }

func Other() int { return 1 }

func Long(
	a int,
) {
}

type Store interface {
	Get()
}

type Base struct{}

func (Base) Hello() {}

type User struct {
	Base
	Name string
}
-- p/p_test.go --
package p
func TestNothing(t *testing.T) {}
-- p/testdata/a.json --
{"n": 1}
-- q/q.go --
package q
import "m/p"
func Q() int { return p.A(p.Limit) }
func R() {}
func L() { p.Long(1) }
var _ p.Store
func U(u p.User) { u.Hello() }
-- q/q_test.go --
package q
func TestR(t *testing.T) { R() }
-- shared/shared_test.go --
package shared
func TestShared(t *testing.T) { os.ReadDir(filepath.Join("..", "p", "testdata")) }
-- own/own_test.go --
package own
func TestOwn(t *testing.T) { os.ReadDir("testdata") }
`

const scriptApp = `
-- package.json --
{}
-- g.ts --
export function g() { return 1 }
-- m.ts --
import { g } from './g'
export async function a() { return 1 }
export function usesG() { return g() }
export default function b() { return 2 }
-- g.test.ts --
import { usesG } from './m'
test('g', () => usesG())
-- b.test.ts --
import x from './m'
test('b', () => x())
`

const springApp = `
-- pom.xml --
<project/>
-- src/main/java/a/Advice.java --
package a;
@ControllerAdvice
class Advice {}
-- src/main/java/a/Plain.java --
package a;
@Deprecated
class Plain {}
-- src/test/java/a/AppTest.java --
package a;
@SpringBootTest
class AppTest { @Test void starts() {} }
`

// With no edits, the file is deleted. Each edit breaks a test that does not run the changed lines. A name that starts with - must not be listed.
func TestEditsThatBreakWhatDoesNotRunThem(t *testing.T) {
	for _, c := range []struct {
		name, app, file string
		edits           []string
		want            string
	}{
		{"a re-export goes", pythonApp, "app/__init__.py", []string{"from .core import b\n", "", "1.0", "1.1"}, "test_b.py"},
		{"a used import goes", pythonApp, "app/core.py", []string{"import json\n", "", "return 1", "return 3"}, "test_b.py"},
		{
			"an import hides a builtin", pythonApp, "app/core.py",
			[]string{"def a(): return 1", "from gzip import open\ndef a(): return 3"}, "test_c.py",
		},
		{
			"an import for one function", pythonApp, "app/core.py",
			[]string{"def a(): return 1", "from json import loads\ndef a(): return loads('1')"}, "-test_b.py -test_c.py",
		},
		{"a fixture stops running", pythonApp, "tests/env/conftest.py", []string{"(autouse=True)", ""}, "test_env.py -test_b.py"},
		{"a decorator goes", pythonApp, "app/handlers.py", []string{"@register\n", ""}, "test_registry.py -test_b.py"},
		{"a prompt in a folder", pythonApp, "app/prompts/en/hello.md", []string{"Hello", "Bye"}, "test_prompt.py -test_mail.py"},
		{"a text beside its code", pythonApp, "app/mail/welcome.md", []string{"Welcome", "Bye"}, "test_mail.py -test_prompt.py"},
		{"a README beside code", pythonApp, "app/mail/README.md", []string{"About", "More"}, "-test_mail.py"},
		{"a sample project", pythonApp, "tests/projects/first/plugins/code.py", []string{"sample", "x"}, "test_projects.py -test_examples.py"},
		{"an example", pythonApp, "examples/hello/words.py", []string{"example", "x"}, "test_examples.py -test_projects.py"},
		{"a guide", pythonApp, "docs/guide.md", []string{"Guide", "More"}, "-test_links.py"},
		{
			"a script's import goes", scriptApp, "m.ts",
			[]string{"import { g } from './g'\n", "", "return 1", "return 3"}, "g.test.ts -b.test.ts",
		},
		{"a default export goes", scriptApp, "m.ts", []string{"export default", "export"}, "b.test.ts"},
		{"a new parameter", goApp, "p/p.go", []string{"(n int)", "(n, m int)"}, "q_test.go -p_test.go"},
		{"a new name", goApp, "p/p.go", []string{"func A(", "func B("}, "q_test.go -p_test.go"},
		{"a new body and value", goApp, "p/p.go", []string{"return n", "return -n", "Limit = 1", "Limit = 2"}, "-q_test.go"},
		{"a package's import goes", goApp, "p/p.go", []string{"import \"strings\"\n", "", "return 1", "return 3"}, "p_test.go q_test.go"},
		{
			"a decorated function goes", pythonApp, "app/handlers.py",
			[]string{"@register\ndef leave(): return \"bye\"\n", ""}, "test_registry.py",
		},
		{"a class loses its base", pythonApp, "app/handlers.py", []string{"Csv(Plugin)", "Csv"}, "test_registry.py"},
		{"a cache grows", pythonApp, "app/handlers.py", []string{"maxsize=10", "20"}, "-test_patch.py"},
		{
			"a patched function is renamed", pythonApp, "app/handlers.py",
			[]string{"def send", "def deliver"}, "test_patch.py -test_registry.py",
		},
		{"a conftest goes", pythonApp, "tests/env/conftest.py", nil, "test_env.py -test_b.py"},
		{"a module of a framework goes", pythonApp, "app/apps.py", nil, "test_b.py"},
		{"a module of plain code goes", pythonApp, "app/links.py", nil, "test_links.py -test_b.py"},
		{
			"an import of nothing", pythonApp, "app/core.py",
			[]string{"def untested(): return 4", "from app.links import no\ndef untested(): no()"}, "test_c.py",
		},
		{
			"an import of something", pythonApp, "app/handlers.py",
			[]string{"def send(): pass", "from app.links import where\ndef send(): where()"}, "-test_registry.py",
		},
		{
			"a circular import", pythonApp, "app/core.py",
			[]string{"def untested(): return 4", "from app import VERSION\ndef untested(): VERSION"}, "test_c.py",
		},
		{"an unknown type", pythonApp, "app/core.py", []string{"untested()", "untested(x: Optional[int])"}, "test_c.py"},
		{"known types", pythonApp, "app/core.py", []string{"untested()", "untested(x: json.JSONEncoder, y: int = None)"}, "-test_c.py"},
		{
			"an import of no script", scriptApp, "m.ts",
			[]string{"export async function a() { return 1", "import { z } from './no'\nexport async function a() { return z"}, "b.test.ts",
		},
		{"a function stops being async", scriptApp, "m.ts", []string{"async ", ""}, "-b.test.ts"},
		{"a line with a parameter", goApp, "p/p.go", []string{"\ta int,\n", "\ta int,\n\tb int,\n"}, "q_test.go"},
		{"an interface grows", goApp, "p/p.go", []string{"\tGet()\n", "\tGet()\n\tPut()\n"}, "q_test.go"},
		{"an embedded type goes", goApp, "p/p.go", []string{"\tBase\n", ""}, "q_test.go"},
		{"a struct grows", goApp, "p/p.go", []string{"\tName string\n", "\tName string\n\tAge int\n"}, "-q_test.go"},
		{
			"a cycle of packages", goApp, "p/p.go",
			[]string{"\"strings\"\n", "\"strings\"\nimport \"m/q\"\n", "return 1", "q.R(); return 1"}, "p_test.go",
		},
		{"a bean goes", springApp, "src/main/java/a/Advice.java", nil, "AppTest.java"},
		{"a class stops being a bean", springApp, "src/main/java/a/Advice.java", []string{"@ControllerAdvice\n", ""}, "AppTest.java"},
		{"a plain class goes", springApp, "src/main/java/a/Plain.java", nil, "-AppTest.java"},
		{"a syntax error", goApp, "p/p.go", []string{"return 1", "return 1 +"}, "p_test.go q_test.go"},
		{"another package's sample", goApp, "p/testdata/a.json", []string{"1", "2"}, "p_test.go shared_test.go -own_test.go"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := querytest.NewRepo(t, c.app)
			if c.edits == nil {
				r.Remove(c.file)
			}
			for i := 0; i < len(c.edits); i += 2 {
				r.Edit(c.file, c.edits[i], c.edits[i+1])
			}
			res := impactOf(r, Request{})
			for want := range strings.FieldsSeq(c.want) {
				file, unwanted := strings.CutPrefix(want, "-")
				if strings.Contains("/"+strings.Join(res.Tests, " /")+" ", "/"+file+" ") == unwanted {
					t.Errorf("want %s, got:\n%s", want, res.Text())
				}
			}
		})
	}
}
