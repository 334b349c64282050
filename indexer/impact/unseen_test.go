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
-- app/registry.py --
handlers = {}
def register(f):
    handlers[f.__name__] = f
    return f
-- app/handlers.py --
from app.registry import register
@register
def greet(): return "hi"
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
export function a() { return 1 }
export function usesG() { return g() }
export default function b() { return 2 }
-- g.test.ts --
import { usesG } from './m'
test('g', () => usesG())
-- b.test.ts --
import x from './m'
test('b', () => x())
`

// Each edit breaks a test that does not run the changed lines. A name that starts with - must not be listed.
func TestEditsThatBreakWhatDoesNotRunThem(t *testing.T) {
	for name, c := range map[string]struct {
		app, file string
		edits     []string
		want      string
	}{
		"a re-export goes":          {pythonApp, "app/__init__.py", []string{"from .core import b\n", "", "1.0", "1.1"}, "test_b.py"},
		"a used import goes":        {pythonApp, "app/core.py", []string{"import json\n", "", "return 1", "return 3"}, "test_b.py"},
		"an import hides a builtin": {pythonApp, "app/core.py", []string{"def a(): return 1", "from gzip import open\ndef a(): return 3"}, "test_c.py"},
		"an import for one function": {
			pythonApp, "app/core.py", []string{"def a(): return 1", "from json import loads\ndef a(): return loads('1')"}, "-test_b.py -test_c.py",
		},
		"a fixture stops running":  {pythonApp, "tests/env/conftest.py", []string{"(autouse=True)", ""}, "test_env.py -test_b.py"},
		"a decorator goes":         {pythonApp, "app/handlers.py", []string{"@register\n", ""}, "test_registry.py -test_b.py"},
		"a prompt in a folder":     {pythonApp, "app/prompts/en/hello.md", []string{"Hello", "Bye"}, "test_prompt.py -test_mail.py"},
		"a text beside its code":   {pythonApp, "app/mail/welcome.md", []string{"Welcome", "Bye"}, "test_mail.py -test_prompt.py"},
		"a README beside code":     {pythonApp, "app/mail/README.md", []string{"About", "More"}, "-test_mail.py"},
		"a guide":                  {pythonApp, "docs/guide.md", []string{"Guide", "More"}, "-test_links.py"},
		"a script's import goes":   {scriptApp, "m.ts", []string{"import { g } from './g'\n", "", "return 1", "return 3"}, "g.test.ts -b.test.ts"},
		"a default export goes":    {scriptApp, "m.ts", []string{"export default", "export"}, "b.test.ts"},
		"a new parameter":          {goApp, "p/p.go", []string{"(n int)", "(n, m int)"}, "q_test.go -p_test.go"},
		"a new name":               {goApp, "p/p.go", []string{"func A(", "func B("}, "q_test.go -p_test.go"},
		"a new body and value":     {goApp, "p/p.go", []string{"return n", "return -n", "Limit = 1", "Limit = 2"}, "-q_test.go"},
		"a package's import goes":  {goApp, "p/p.go", []string{"import \"strings\"\n", "", "return 1", "return 3"}, "p_test.go q_test.go"},
		"a syntax error":           {goApp, "p/p.go", []string{"return 1", "return 1 +"}, "p_test.go q_test.go"},
		"another package's sample": {goApp, "p/testdata/a.json", []string{"1", "2"}, "p_test.go shared_test.go -own_test.go"},
	} {
		t.Run(name, func(t *testing.T) {
			r := querytest.NewRepo(t, c.app)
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
