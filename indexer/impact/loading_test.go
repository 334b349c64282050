package impact

import (
	"testing"

	"mars/indexer/query/querytest"
)

func TestImpactFollowsWhatPythonLoadsUnasked(t *testing.T) {
	const lib = "-- lib.py --\ndef f():\n    return 'EDIT'\ndef other(): pass\n"
	const no = "-- test_no.py --\nimport lib\ndef test(): lib.other()\n"
	for name, archive := range map[string]string{
		"a function from globals()": lib + "def run(n): globals()[n]()\n-- test_yes.py --\nimport lib\ndef test(): lib.run('f')\n",
		"a module by computed name": lib + "-- app/__init__.py --\nfrom importlib import import_module\ndef load(n): import_module(f'app.db.{n}')\n" +
			"-- app/db/pg.py --\nimport lib\nlib.f()\n-- test_yes.py --\nimport app\ndef test(): app.load(input())\n",
		"a module run with -m": lib + "-- app/__init__.py --\n-- app/__main__.py --\nimport lib\nlib.f()\n" +
			"-- test_yes.py --\ndef test(): run([sys.executable, '-m', 'app'])\n",
		"source in a string":     lib + "-- test_yes.py --\ndef test(): run(['python', '-c', 'import lib; lib.f()'])\n",
		"an imported test":       lib + "-- shared.py --\nimport lib\ndef test_f(): lib.f()\n-- test_yes.py --\nfrom shared import test_f\n",
		"unittest's own pattern": lib + "-- testyes.py --\nimport lib, unittest\nclass T(unittest.TestCase):\n    def test_f(self): lib.f()\n",
		"a plugin's automatic fixture": lib + "-- plug.py --\nimport lib, pytest\n@pytest.fixture(autouse=True)\ndef auto(): lib.f()\n" +
			"-- a/conftest.py --\npytest_plugins = ['plug']\n-- a/test_yes.py --\ndef test(): pass\n",
		"a fixture by computed name": lib + "-- conftest.py --\nimport lib, pytest\n@pytest.fixture\ndef thing(): lib.f()\n" +
			"-- test_yes.py --\ndef test(request, n): request.getfixturevalue(n)\n",
		"a Django view": lib + "-- web/settings.py --\nROOT_URLCONF = 'web.urls'\n-- web/urls.py --\nimport lib\nurlpatterns = [path('', lib.f)]\n" +
			"-- test_yes.py --\ndef test(client): client.get('/')\n",
		"an injected model": lib + "class Inner(Model):\n    def check(self): f()\nclass Outer(Model):\n    inner: Inner\n" +
			"-- api.py --\nfrom lib import Outer\n@app.post('/')\ndef view(body: Outer): pass\n-- test_yes.py --\nimport api\n",
		"a module's __getattr__": lib + "def __getattr__(name): return f()\n-- test_yes.py --\nimport lib\ndef test(): lib.legacy\n",
		"a class with a computed field": lib + "class A:\n    size = other()\n    def __init__(self): f()\n" +
			"-- test_yes.py --\nimport lib\ndef test(): lib.A()\n",
		"the computed field itself": lib + "-- m.py --\nimport lib\nclass A:\n    size = lib.f()\n-- test_yes.py --\nimport m\n",
		"a sort key":                lib + "-- m.py --\nimport lib\nORDER = sorted('ab', key=lib.f)\n-- test_yes.py --\nimport m\n",
		"a metaclass":               lib + "class Meta(type):\n    def __new__(cls): f()\n-- m.py --\nimport lib\nclass A(metaclass=lib.Meta): pass\n-- test_yes.py --\nimport m\n",
	} {
		t.Run(name, func(t *testing.T) { wantOnlyYes(t, archive+no) })
	}
}

func TestImpactFollowsWhatJavaScriptLoadsUnasked(t *testing.T) {
	const lib = "-- src/lib.ts --\nexport function f() {\n  return 'EDIT'\n}\nexport function other() {}\n" +
		"-- no.test.ts --\nimport {other} from './src/lib'\nother()\n"
	const user = "\nimport {f} from '../../src/lib'\n"
	for name, archive := range map[string]string{
		"vitest's set-up": "-- a/vitest.config.ts --\nexport default {test: {setupFiles: ['./b/boot.ts']}}\n" +
			"-- a/b/boot.ts --" + user + "beforeEach(() => f())\n-- a/c/yes.test.ts --\n",
		"jest's set-up": "-- a/package.json --\n" + `{"jest":{"setupFilesAfterEnv":["<rootDir>/b/boot.ts"]}}` +
			"\n-- a/b/boot.ts --" + user + "f()\n-- a/yes.test.ts --\n",
		"a preloaded file": "-- a/package.json --\n" + `{"scripts":{"test":"mocha --require b/boot"}}` +
			"\n-- a/b/boot.ts --" + user + "f()\n-- a/yes.test.ts --\n",
		"a computed import":      "-- a/b/en.ts --" + user + "export default () => f()\n-- a/yes.test.ts --\nawait import(`./b/${name}.js`)\n",
		"a folder of rules":      "-- a/b/r.js --" + user + "export const r = () => f()\n-- a/yes.test.js --\nrequire(path.join(__dirname, 'b', name))\n",
		"a glob":                 "-- a/b/p.ts --" + user + "export const p = () => f()\n-- a/yes.test.ts --\nimport.meta.glob('./b/*.ts')\n",
		"a child process":        "-- a/b/cli.js --" + user + "f()\n-- a/yes.test.js --\nspawn('node', [path.join(__dirname, 'b', 'cli.js')])\n",
		"a mock":                 "-- a/__mocks__/db.ts --" + user + "export const q = () => f()\n-- a/db.ts --\n-- a/yes.test.ts --\nvi.mock('./db')\n",
		"a bundler's alias":      "-- yes.test.ts --\nimport {f as g} from '@/lib'\ng()\n",
		"a test by its kind":     "-- a/b/yes.e2e.ts --" + user + "test('x', () => f())\n",
		"a script of checks":     "-- a/test/yes.js --" + user + "assert(f())\n",
		"a mapped constant":      "-- a/b/m.ts --" + user + "export const all = [1].map(f)\n-- a/yes.test.ts --\nimport './b/m'\n",
		"a function run at once": "-- a/b/m.ts --" + user + "export const ok = (() => new Request('', {f}))()\n-- a/yes.test.ts --\nimport './b/m'\n",
		"a Vue template": "-- a/b/MyBox.vue --\n<template>{{ f() }}</template>\n<script setup lang=\"ts\">" + user + "</script>\n" +
			"-- a/Page.vue --\n<script setup>import MyBox from './b/MyBox.vue'</script>\n<template><my-box/></template>\n" +
			"-- a/yes.test.ts --\nimport Page from './Page.vue'\nmount(Page)\n",
		"a Svelte handler": "-- a/b/Box.svelte --\n<script>" + user + "function go() { f() }\n</script>\n<button on:click={go}/>\n" +
			"-- a/yes.test.ts --\nimport Box from './b/Box.svelte'\nrender(Box)\n",
	} {
		t.Run(name, func(t *testing.T) { wantOnlyYes(t, lib+archive) })
	}
}

func TestUsersOfADeletedFileThatNoPlainImportNamed(t *testing.T) {
	for gone, archive := range map[string]string{
		"a/boot.ts":     "-- a/vitest.config.ts --\nexport default {test: {setupFiles: './boot.ts'}}\n-- a/yes.test.ts --\n",
		"a/rules/r2.ts": "-- a/rules/r1.ts --\n-- a/yes.test.ts --\nimport.meta.glob('./rules/*.ts')\n",
		"a/Box.vue":     "-- a/yes.test.ts --\nimport Box from './Box.vue'\n",
	} {
		t.Run(gone, func(t *testing.T) {
			r := querytest.NewRepo(t, archive+"-- no.test.ts --\n-- "+gone+" --\nstart()\n")
			r.Remove(gone)
			querytest.WantList(t, impactOf(r, Request{}).Tests, "a/yes.test.ts")
		})
	}
}
