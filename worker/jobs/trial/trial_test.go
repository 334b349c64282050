package trial

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"mars/configs"
	"mars/indexer/change"
	"mars/internal/home"
	"mars/internal/testenv"
	"mars/protocol"
)

func TestKindOf(t *testing.T) {
	for want, paths := range map[Kind]string{
		Source: "a.go latest.py src/contest.ts test_helpers.go src/Attest.java",
		Test:   "a_test.go tests/test_a.py a_test.py app/tests/tests.py src/a.test.ts src/a.spec.jsx __tests__/a.js test/a.js src/test/java/ATest.java tests/a.rs",
		Doc:    "README.md docs/a.rst docs/a.html test/a.feature",
		Other:  "go.mod a.yaml tests/conftest.py tests/helpers.py testdata/a.go testdata/a.md tests/a.md templates/a.html",
	} {
		for path := range strings.FieldsSeq(paths) {
			if got := KindOf(path); got != want {
				t.Errorf("%s is of kind %d, want %d", path, got, want)
			}
		}
	}
}

func TestNamesakes(t *testing.T) {
	files := strings.Fields("a/user_store.go a/user_store_test.go b/UserStoreTest.java docs/user-store/index.md docs/user.md b/user_store.go")
	want := map[string]int{"a/user_store_test.go": 2, "b/UserStoreTest.java": 1, "docs/user-store/index.md": 1}
	if got := namesakes(files, []change.File{{Path: "a/user_store.go"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

// A line that ends in "@" has changed.
func TestChangedLinesGiveTheirDeclaration(t *testing.T) {
	for source, want := range map[string]string{
		"func (s *S) One() {\n\tif ok(x) {\n\t\ty()@\n\t}\n}\n\nfunc Two() {\n}":                  "One",
		"type T struct {\n\tA int@\n}\n\n// note@\nvar V = 1@":                                    "T V",
		"class A:\n    def __init__(self):\n        x = 1@\n    def b(\n    ):\n        pass@":    "A b",
		"export class A {\n  async get(x: T): R {\n    y@\n  }\n  c = (x) => {\n    z@\n  }\n}":   "get c",
		"export const f = () => {\n  const local = 1@\n  it('x', () => {\n    y@\n  })\n}":        "f",
		"class A {\n  public static List<X> all(int n) {\n    while (n) {\n      y;@\n    }\n  }": "all",
	} {
		var v change.Version
		for i, line := range strings.Split(source, "\n") {
			text, changed := strings.CutSuffix(line, "@")
			if v.Lines = append(v.Lines, text); changed {
				v.Changed = append(v.Changed, i+1)
			}
		}
		if got := strings.Join(namesAt(v), " "); got != want {
			t.Errorf("%s\ngave %q, want %q", source, got, want)
		}
	}
}

func TestEachArmFindsWhatItsMethodCan(t *testing.T) {
	root := testenv.Repo(t, map[string]string{
		"go.mod":          "module m\n",
		"core.go":         "package m\n\nfunc Core() int {\n\treturn 1\n}\n\nfunc Unchanged() {}\n",
		"outer.go":        "package m\n\nfunc Outer() int { return Core() }\n",
		"outer_test.go":   "package m\n\nimport \"testing\"\n\nfunc TestOuter(*testing.T) { Outer() }\n",
		"mention_test.go": "package m\n\nimport \"testing\"\n\n// Core is not called here.\nfunc TestMention(*testing.T) { Unchanged() }\n",
		"other.go":        "package m\n\nfunc CoreOther() { Unchanged() }\n",
		"guide.md":        "Call `Core`.\n",
	})
	testenv.Write(t, root, map[string]string{"core.go": "package m\n\nfunc Core() int {\n\treturn 2\n}\n\nfunc Unchanged() {}\n"})
	e := Executor{Home: home.Home{Dir: testenv.Dir(t)}, Settings: configs.CodeIntel{}}
	for _, treatmentFirst := range []bool{false, true} {
		r, err := e.run(t.Context(), root, protocol.TrialSpec{TreatmentFirst: treatmentFirst})
		testenv.Must(t, err)
		lists := func(test string) protocol.ByKind[[]string] {
			return protocol.ByKind[[]string]{Files: []string{"outer.go"}, Tests: []string{test}, Docs: []string{"guide.md"}}
		}
		if !reflect.DeepEqual(r.Control.Listed, lists("mention_test.go")) || !reflect.DeepEqual(r.Treatment.Listed, lists("outer_test.go")) {
			t.Errorf("control %+v\ntreatment %+v", r.Control, r.Treatment)
		}
		if !slices.Equal(r.Changed, []string{"core.go"}) || r.Control.ContextBytes == 0 || r.Treatment.ContextBytes == 0 {
			t.Errorf("got %+v", r)
		}
	}

	r, err := e.run(t.Context(), root, protocol.TrialSpec{ChangedPaths: []string{"ghost.go"}})
	if err != nil || len(r.Changed) != 0 || !slices.Equal(r.Absent, []string{"ghost.go"}) || len(r.Treatment.Listed.Files) != 0 {
		t.Errorf("a changed path that does not exist gave %+v, %v", r, err)
	}
}
