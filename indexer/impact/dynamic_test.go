package impact

import (
	"fmt"
	"strings"
	"testing"

	"mars/indexer/query/querytest"
)

func TestImpactFollowsWhatCallEdgesMiss(t *testing.T) {
	const pyNo = "-- test_no.py --\nimport lib\ndef test(): lib.other()\n"
	const jsNo = "-- no.test.ts --\nimport {other} from './lib'\nother()\n"
	const goNo = "-- go.mod --\nmodule m\n-- no_test.go --\npackage m\nimport \"testing\"\nfunc TestNo(t *testing.T) {}\n"
	for name, archive := range map[string]string{
		"a fixture": "-- lib.py --\ndef make():\n    return 'EDIT'\ndef other(): pass\n" + pyNo +
			"-- conftest.py --\nimport pytest, lib\n@pytest.fixture\ndef thing(): return lib.make()\n-- test_yes.py --\ndef test(thing): pass\n",
		"a protocol method": "-- lib.py --\nclass Box:\n    def __len__(self):\n        return len('EDIT')\ndef other(): pass\n" + pyNo +
			"-- test_yes.py --\nimport lib\ndef test(): len(lib.Box())\n",
		"an inherited constructor": "-- lib.py --\nclass A:\n    def __init__(self):\n        self.x = 'EDIT'\nclass B(A): pass\ndef other(): pass\n" + pyNo +
			"-- test_yes.py --\nimport lib\ndef test(): [c() for c in [lib.B]]\n",
		"a duck-typed call": "-- lib.py --\nclass Duck:\n    def quack(self):\n        return 'EDIT'\ndef other(x=None): return x and x.quack()\n" + pyNo +
			"-- test_yes.py --\nimport lib\ndef test(): lib.other(lib.Duck())\n",
		"a method for outside code": "-- lib.py --\nclass Sink:\n    def writable(self):\n        return 'EDIT'\ndef other(): pass\n" + pyNo +
			"-- test_yes.py --\nimport io, lib\ndef test(): io.TextIOWrapper(lib.Sink())\n",
		"a wrapped method": "-- lib.py --\ndef logged(f):\n    def inner(*a): return f(*a)\n    return inner\nclass A:\n    @logged\n    def m(self):\n        return 'EDIT'\n" +
			"def other(): A()\n" + pyNo + "-- test_yes.py --\nimport lib\ndef test(): lib.A().m()\n",
		"a registered method": "-- lib.py --\nhooks = []\ndef hook(f):\n    def inner(*a): return f(*a)\n    hooks.append(inner)\n    return inner\n" +
			"class A:\n    @hook\n    def m(self):\n        return 'EDIT'\ndef spare(a: A): a.m()\ndef other(): pass\n" + pyNo +
			"-- test_yes.py --\nimport lib\ndef test(): lib.hooks[0](lib.A())\n",
		"a subclass hook": "-- lib.py --\nclass A:\n    def __init_subclass__(cls):\n        print('EDIT')\ndef other(): A()\n" + pyNo +
			"-- test_yes.py --\nimport lib\nclass B(lib.A): pass\ndef test(): pass\n",
		"a module's initialiser": "-- lib.py --\ndef setup():\n    return 'EDIT'\ndef other(): pass\n-- boot.py --\nimport lib\nstate = lib.setup()\n" + pyNo +
			"-- test_yes.py --\nimport boot\ndef test(): pass\n",
		"a module loaded by name": "-- lib.py --\ndef other(): pass\n-- plugins/zip.py --\ndef run():\n    return 'EDIT'\n" + pyNo +
			"-- test_yes.py --\nimport importlib\ndef test(): importlib.import_module('plugins.zip').run()\n",
		"a re-exported function": "-- f.ts --\nexport function f() {\n  return 'EDIT'\n}\n-- lib.ts --\nexport {f} from './f'\nexport function other() {}\n" + jsNo +
			"-- yes.test.ts --\nimport {f} from './lib'\n[1].map(f)\n",
		"an override": "-- lib.ts --\nexport class A { run() { this.step() }\n step() {} }\nexport class B extends A {\n  step() {\n    return 'EDIT'\n  }\n}\n" +
			"export function other() { new A().run() }\n" + jsNo + "-- yes.test.ts --\nimport {B} from './lib'\nnew B().run()\n",
		"a runner's set-up file": "-- web/vitest.config.ts --\nexport default {test: {setupFiles: ['./boot.ts']}}\n-- web/boot.ts --\nconsole.log('EDIT')\n" +
			"-- web/yes.test.ts --\n-- lib.ts --\nexport function other() {}\n" + jsNo,
		"a Stringer": goNo + "-- a.go --\npackage m\ntype T int\nfunc (T) String() string {\n\treturn \"EDIT\"\n}\n" +
			"-- yes_test.go --\npackage m\nimport \"testing\"\nfunc TestYes(t *testing.T) { t.Log(T(1)) }\n",
		"a package's initialiser": goNo + "-- p/p.go --\npackage p\nvar x = load()\nfunc load() string {\n\treturn \"EDIT\"\n}\n-- q/q.go --\npackage q\nimport _ \"m/p\"\n" +
			"-- q/yes_test.go --\npackage q\nimport \"testing\"\nfunc TestYes(t *testing.T) {}\n",
		"an embedded doc": goNo + "-- p/p.go --\npackage p\nimport \"embed\"\n//go:embed prompts/*.md\nvar files embed.FS\n-- p/prompts/a.md --\nEDIT\n" +
			"-- p/yes_test.go --\npackage p\nimport \"testing\"\nfunc TestYes(t *testing.T) { files.Open(t.Name()) }\n",
		"a helper in another test file": goNo + "func helper() { f() }\n-- a.go --\npackage m\nfunc f() {\n\tprintln(\"EDIT\")\n}\n" +
			"-- yes_test.go --\npackage m\nimport \"testing\"\nfunc TestYes(t *testing.T) { helper() }\n",
	} {
		t.Run(name, func(t *testing.T) { wantOnlyYes(t, archive) })
	}
}

// wantOnlyYes changes the word EDIT. The test named yes runs that line; the one named no does not.
func wantOnlyYes(t *testing.T, archive string) {
	t.Helper()
	r := querytest.NewRepo(t, archive)
	header := archive[strings.LastIndex("\n"+archive[:strings.Index(archive, "EDIT")], "\n-- "):]
	r.Edit(strings.Fields(header)[1], "EDIT", "edited")
	if res := impactOf(r, Request{}); len(res.Tests) != 1 || !strings.Contains(res.Tests[0], "yes") {
		t.Errorf("want only the test named yes:\n%s", res.Text())
	}
}

func TestRemovingAConstantRenumbersTheRest(t *testing.T) {
	r := querytest.NewRepo(t, "-- go.mod --\nmodule m\n-- a.go --\npackage m\nconst (\n\tA = iota\n\tB\n\tC\n)\nconst D = 1\n"+
		"-- c_test.go --\npackage m\nimport \"testing\"\nfunc TestC(t *testing.T) { t.Log(C) }\n"+
		"-- d_test.go --\npackage m\nimport \"testing\"\nfunc TestD(t *testing.T) { t.Log(D) }\n")
	r.Edit("a.go", "\tB\n", "")
	querytest.WantList(t, impactOf(r, Request{}).Tests, "c_test.go")
}

func TestUsersOfADeletedFunctionOrMethod(t *testing.T) {
	r := querytest.NewRepo(t, "-- lib.py --\ndef gone(): pass\nclass A:\n    x = 1\n    def lost(self): pass\ndef other(): pass\n"+
		"-- test_f.py --\nimport lib\ndef test(): lib.gone()\n-- test_m.py --\nimport lib\ndef test(): lib.A().lost()\n"+
		"-- test_no.py --\nimport lib\ndef test(): lib.other()\n")
	r.Edit("lib.py", "def gone(): pass\n", "")
	querytest.WantList(t, impactOf(r, Request{}).Tests, "test_f.py")
	r.Edit("lib.py", "    def lost(self): pass\n", "")
	querytest.WantSet(t, impactOf(r, Request{}).Tests, "test_f.py", "test_m.py")
}

func TestCallersOfADeletedOverrideAreFound(t *testing.T) {
	r := querytest.NewRepo(t, "-- go.mod --\nmodule m\n-- a.go --\npackage m\ntype Base struct{}\nfunc (Base) M() {}\ntype T struct{ Base }\n"+
		"-- b.go --\npackage m\nfunc (T) M() {}\n-- t_test.go --\npackage m\nimport \"testing\"\nfunc TestT(t *testing.T) { T{}.M() }\n"+
		"-- base_test.go --\npackage m\nimport \"testing\"\nfunc TestBase(t *testing.T) { Base{}.M() }\n")
	r.Remove("b.go")
	querytest.WantList(t, impactOf(r, Request{}).Tests, "t_test.go")
}

func TestAChangeInUnparsedCodeWidens(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop+"-- pay/bad.go --\npackage pay\n\n?? lost(1)\n")
	r.Edit("pay/bad.go", "(1)", "(2)")
	querytest.WantText(t, impactOf(r, Request{}).Message, "Widened", "pay/bad.go")
}

func TestChangedImports(t *testing.T) {
	const archive = "-- a.py --\ndef f(): pass\n-- b.py --\ndef f(): pass\n-- lib.py --\nfrom a import f\ndef one():\n    return f()\ndef two():\n    return 2\n" +
		"-- test_one.py --\nimport lib\ndef test(): lib.one()\n-- test_two.py --\nimport lib\ndef test(): lib.two()\n"
	r := querytest.NewRepo(t, archive)
	r.Edit("lib.py", "return 2", "return os.getpid()")
	r.Edit("lib.py", "from a", "import os\nfrom a")
	querytest.WantList(t, impactOf(r, Request{}).Tests, "test_two.py")
	r.Edit("lib.py", "from a", "from b")
	querytest.WantList(t, impactOf(r, Request{}).Tests, "test_two.py", "test_one.py")
}

func TestImpactStaysSafePastItsWorkLimits(t *testing.T) {
	var callers strings.Builder
	for i := range maxDispatch + 1 {
		fmt.Fprintf(&callers, "def call%d(x): x.quack()\n", i)
	}
	r := querytest.NewRepo(t, "-- duck.py --\ndef sound():\n    return 1\nclass Duck:\n    def quack(self): sound()\n-- far/callers.py --\n"+callers.String()+
		"-- busy.py --\nfrom duck import sound\ndef inner():\n"+strings.Repeat("    sound()\n", maxRegionEdges+1)+"def outer(): inner()\n"+
		"-- test_duck.py --\nimport duck\nfrom far import callers\ndef test(): callers.call7(duck.Duck())\n"+
		"-- test_busy.py --\nimport busy\ndef test(): busy.outer()\n-- test_no.py --\nfrom far import callers\ndef test(): callers.call1(None)\n")
	r.Edit("duck.py", "self): sound()", "self): return sound()")
	querytest.WantList(t, impactOf(r, Request{}).Tests, "test_duck.py")
	r.Edit("duck.py", "return 1", "return 2")
	querytest.WantSet(t, impactOf(r, Request{}).Tests, "test_duck.py", "test_busy.py")
}
