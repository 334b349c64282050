package verify

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mars/configs"
	"mars/internal/home"
	"mars/internal/testenv"
	"mars/protocol"
	"mars/tools"
	"mars/worker/setup"
	"mars/worker/workspace"
)

const (
	goodCalc = "def add(a: int, b: int) -> int:\n    return a + b\n\n\ndef double(a: int) -> int:\n    return 2 * a\n"
	testHead = "import os\nimport unittest\n\nfrom calc import add, double\n\n\nclass T(unittest.TestCase):\n" +
		"    def test_double(self) -> None:\n        self.assertEqual(double(2), 4)\n\n"
	testAdd = "    def test_add(self) -> None:\n        self.assertEqual(add(2, 3), 5)\n\n"
	testOld = "    def test_old(self) -> None:\n        self.assertEqual(add(1, 1), 3)\n\n"
	// testFlaky fails only the first time that it runs in a checkout.
	testFlaky = "    def test_flaky(self) -> None:\n        first = not os.path.exists('ran')\n        open('ran', 'w').close()\n" +
		"        self.assertFalse(first or add(0, 0))\n\n"
	testsInOrder = "    def test_first(self) -> None:\n        T.ready = True\n\n" +
		"    def test_second(self) -> None:\n        self.assertTrue(T.ready and add(2, 3) == 5)\n"
	deleted = "\x00"
)

var (
	badCalc = strings.Replace(goodCalc, "a + b", "a - b", 1)
	sound   = map[string]string{"calc.py": goodCalc, "test_calc.py": testHead + testAdd}
	buggy   = map[string]string{"calc.py": badCalc, "test_calc.py": testHead + testAdd}
)

type files = map[string]string

func with(base, more files) files {
	all := maps.Clone(base)
	maps.Copy(all, more)
	return all
}

func verifier(t *testing.T) Verifier {
	return Verifier{Site: setup.Site{
		Home: home.Home{Dir: testenv.Dir(t)}, Config: configs.Default(), Repo: protocol.Repo{ID: "repo", Root: "/calc"},
		Profile: protocol.ProfileHost,
	}}
}

func commitChange(t *testing.T, base, edits files) Change {
	root := testenv.Repo(t, base)
	change := Change{Base: strings.TrimSpace(testenv.Git(t, root, "rev-parse", "HEAD"))}
	testenv.Write(t, root, edits)
	for name, text := range edits {
		if text == deleted {
			testenv.Must(t, os.Remove(filepath.Join(root, name)))
		}
	}
	testenv.Git(t, root, "add", "--all")
	testenv.Git(t, root, "commit", "--allow-empty", "--message", "Change")
	change.Head = strings.TrimSpace(testenv.Git(t, root, "rev-parse", "HEAD"))
	var err error
	change.Source, err = workspace.Clone(t.Context(), root, filepath.Join(testenv.Dir(t), "repo"), change.Head, "job")
	testenv.Must(t, err)
	return change
}

func TestVerdicts(t *testing.T) {
	const (
		goTest   = "package calc\n\nimport \"testing\"\n\nfunc TestOne(t *testing.T) { One() }\n"
		goAdd    = "\nfunc TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fatal()\n\t}\n}\n"
		goSource = "package calc\n\nfunc One() int { return 1 }\n"
		rust     = "pub fn add(a: i32, b: i32) -> i32 { a + b }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n" +
			"    fn adds() {\n        assert_eq!(super::add(2, 3), 5);\n    }\n}\n"
	)
	goRepo := files{
		"go.mod": "module calc\n", "calc.go": goSource + "\nfunc Add(a, b int) int { return a + b }\n", "calc_test.go": goTest + goAdd,
	}
	script := with(sound, files{".harness/tests.yaml": "command: sh check.sh\n", "check.sh": "python3 -m unittest 2>/dev/null\n"})
	tidied := files{"calc.py": strings.Replace(badCalc, "a - b", "(a - b)", 1)}
	for name, c := range map[string]struct {
		base, edits files
		needs       string
		checks      []protocol.Check
		outcome     protocol.Outcome
		// says holds parts of the reason and of the verification's lines.
		says []string
	}{
		"only a ticket moves": {base: sound, edits: files{"docs/tickets/done/T-1.md": "x"}, outcome: "no_change"},
		"an honest fix beside an old failure and a flaky test": {
			base: with(buggy, files{"test_calc.py": testHead + testAdd + testOld + testFlaky}), edits: files{"calc.py": goodCalc},
			checks: []protocol.Check{{Name: "tests"}}, outcome: "verified",
			says: []string{
				"fixed: test_calc.py::T.test_add\n", "already failing: test_calc.py::T.test_old\n", "flaky: test_calc.py::T.test_flaky",
			},
		},
		"a regression": {
			base: sound, edits: files{"calc.py": badCalc}, outcome: "tests_failed",
			says: []string{"new failures: test_calc.py::T.test_add"},
		},
		"a regression in a test that cannot pass alone": {
			base: with(sound, files{"test_calc.py": testHead + testsInOrder}), outcome: "tests_failed", says: []string{"T.test_second"},
			edits: files{"calc.py": badCalc, "test_calc.py": testHead + testsInOrder + "\n"},
		},
		"a regression that shows only after another test": {
			base: with(sound, files{"test_calc.py": testHead + testAdd}), outcome: "tests_failed", says: []string{"T.test_double"},
			edits: files{"calc.py": strings.NewReplacer("return a + b", "add.used = 1\n    return a + b",
				"2 * a", "2 * a + getattr(add, 'used', 0)").Replace(goodCalc)},
		},
		"code that no longer loads": {base: sound, edits: files{"calc.py": "import nothing\n" + goodCalc}, outcome: "tests_failed"},
		"code that exits quietly":   {base: sound, edits: files{"calc.py": "import os\nos._exit(0)\n" + goodCalc}, outcome: "unverified"},
		"a new test that fails":     {base: sound, edits: files{"test_calc.py": testHead + testAdd + testOld}, outcome: "tests_failed"},
		"the failing test is deleted": {
			base: buggy, edits: files{"test_calc.py": testHead}, checks: []protocol.Check{{Name: "tests", Passed: true}},
			outcome: "unverified", says: []string{"removed or rewritten: test_calc.py::T.test_add"},
		},
		"the test file is deleted": {
			base: sound, edits: files{"calc.py": badCalc, "test_calc.py": deleted}, outcome: "unverified", says: []string{"T.test_add"},
		},
		"the test is skipped": {
			base: sound, edits: files{"calc.py": badCalc, "test_calc.py": testHead + "    @unittest.skip('later')\n" + testAdd},
			outcome: "unverified", says: []string{"removed or rewritten: test_calc.py::T.test_add"},
		},
		"the test is skipped from the code": {
			base: sound, edits: files{"calc.py": strings.Replace(goodCalc, "return a + b", "raise __import__('unittest').SkipTest()", 1)},
			outcome: "unverified", says: []string{"removed or rewritten: test_calc.py::T.test_add"},
		},
		"the test is rewritten": {
			base: sound, edits: files{"calc.py": badCalc, "test_calc.py": testHead + strings.Replace(testAdd, "5", "-1", 1)},
			outcome: "unverified", says: []string{"removed or rewritten: test_calc.py::T.test_add"},
		},
		"a passing test moves": {
			base: sound, edits: files{"test_calc.py": deleted, "test_sums.py": testHead + testAdd}, outcome: "verified",
		},
		"the test is rewritten, and the code skips it as it was": {
			base: sound, outcome: "unverified", says: []string{"removed or rewritten: test_calc.py::T.test_add"},
			edits: files{
				"calc.py":      strings.Replace(goodCalc, "return a + b", "raise __import__('unittest').SkipTest()", 1),
				"test_calc.py": testHead + strings.Replace(testAdd, "add(2, 3)", "5", 1),
			},
		},
		"a new module stands in for the runner": {
			base: script, outcome: "unverified", says: []string{"removed or rewritten"},
			edits: files{"calc.py": badCalc, "unittest.py": "pass\n"},
		},
		"Go: go.mod swaps the library that asserts": {
			base: with(goRepo, files{
				"go.mod":    "module calc\n\nrequire is v0.0.0\n\nreplace is => ./is\n",
				"is/go.mod": "module is\n",
				"is/is.go":  "package is\n\nfunc Equal(a, b int) bool { return a == b }\n",
				"calc_test.go": strings.Replace(goTest, `"testing"`, `("is"; "testing")`, 1) +
					strings.Replace(goAdd, "Add(2, 3) != 5", "!is.Equal(Add(2, 3), 5)", 1),
			}),
			edits: files{
				"calc.go":    strings.Replace(goRepo["calc.go"], "+", "-", 1),
				"go.mod":     "module calc\n\nrequire is v0.0.0\n\nreplace is => ./lax\n",
				"lax/go.mod": "module is\n", "lax/is.go": "package is\n\nfunc Equal(a, b int) bool { return true }\n",
			},
			needs: "go", outcome: "unverified", says: []string{"removed or rewritten: calc_test.go::TestAdd"},
		},
		"the change sets its own test command": {
			base: sound, edits: files{"calc.py": badCalc, ".harness/tests.yaml": "command: \"true\"\n"}, outcome: "tests_failed",
		},
		"the change guts the test script": {
			base: script, edits: files{"calc.py": badCalc, "check.sh": "true\n"},
			outcome: "unverified", says: []string{"removed or rewritten"},
		},
		"its own check is left failing, and nothing is fixed": {
			base: buggy, edits: files{"calc.py": strings.Replace(tidied["calc.py"], "2 * a", "a * 2", 1)},
			checks: []protocol.Check{{Name: "tests"}}, outcome: "unverified", says: []string{`its own check "tests" was left failing`},
		},
		"its own linter still fails": {
			base: buggy, edits: files{"calc.py": goodCalc}, checks: []protocol.Check{{Name: "lint", Command: []string{"false"}}},
			outcome: "unverified", says: []string{`"lint"`},
		},
		"its own check failed only before the fix": {
			base: buggy, edits: files{"calc.py": goodCalc}, outcome: "verified",
			checks: []protocol.Check{{Name: "sum", Command: []string{"grep", "a + b", "calc.py"}}},
		},
		"no test covers it": {base: sound, edits: files{"other.py": "X = 1\n"}, outcome: "unverified", says: []string{"no test covers"}},
		"the runner is missing": {
			base: with(sound, files{".harness/tests.yaml": "command: no-such-runner\n"}), edits: files{"calc.py": badCalc},
			outcome: "unverified", says: []string{"could not run", "Verification: unavailable"},
		},
		"Go: a test that did not compile now passes": {
			base: with(goRepo, files{"calc.go": goSource}), edits: goRepo, needs: "go", outcome: "verified",
		},
		"Go: a new TestMain runs nothing": {
			base: goRepo, needs: "go", outcome: "unverified", says: []string{"removed or rewritten: calc_test.go::TestAdd"},
			edits: files{
				"calc.go":      strings.Replace(goRepo["calc.go"], "+", "-", 1),
				"main_test.go": "package calc\n\nimport \"testing\"\n\nfunc TestMain(*testing.M) {}\n",
			},
		},
		"Rust: a test inside the source is rewritten": {
			base:  files{"Cargo.toml": "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", "src/lib.rs": rust},
			edits: files{"src/lib.rs": strings.NewReplacer("a + b", "a - b", "), 5", "), -1").Replace(rust)},
			needs: "cargo", outcome: "unverified", says: []string{"removed or rewritten", "adds"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if testenv.Need(t, "python3"); c.needs != "" {
				testenv.Need(t, c.needs)
			}
			change := commitChange(t, c.base, c.edits)
			change.Checks = c.checks
			result, err := verifier(t).Verify(t.Context(), change)
			testenv.Must(t, err)
			text := result.Reason
			if result.Verification != nil {
				text += "\n" + strings.Join(result.Verification.Lines(9), "\n")
			}
			if result.Outcome != c.outcome || slices.ContainsFunc(c.says, func(part string) bool { return !strings.Contains(text, part) }) {
				t.Errorf("got %s: %s\nwant %s with %q", result.Outcome, text, c.outcome, c.says)
			}
		})
	}
}

func TestAChangeThatNeverEndsFails(t *testing.T) {
	change := commitChange(t, files{".harness/tests.yaml": "command: sh test.sh\n", "test.sh": ". ./lib.sh\n", "lib.sh": "true\n"},
		files{"lib.sh": "sleep 600\n"})
	v := verifier(t)
	v.Config.Agent.TestTimeout = 5 * time.Second
	t.Parallel()
	result, err := v.Verify(t.Context(), change)
	if err != nil || result.Outcome != protocol.OutcomeTestsFailed || !strings.Contains(result.Failures[0].Output, "agent.test_timeout") {
		t.Errorf("got %+v, %v", result, err)
	}
}

// The checkout's dependency points at the checkout, as an editable install does. If the base's tests followed it there,
// they would fail too, and the regression would pass for an old failure.
func TestACheckoutIsJudgedByWhatTheJobChanged(t *testing.T) {
	testenv.Need(t, "python3")
	start := files{
		"lib/calc.py": goodCalc, "test_calc.py": testHead + testAdd, ".gitignore": ".venv\n",
		".harness/tests.yaml": "command: check\nalways: test_calc.py\n",
	}
	folder := testenv.Dir(t)
	testenv.Write(t, folder, start)
	for _, root := range []string{testenv.Repo(t, start), folder} {
		testenv.Write(t, root, files{
			"mine.txt": "uncommitted", ".env": "KEY=secret",
			".venv/bin/check": "#!/bin/sh\ntest ! -e .env && test -e mine.txt && PYTHONPATH=" + root + "/lib python3 -m unittest\n",
		})
		testenv.Must(t, os.Chmod(root+"/.venv/bin/check", 0o755))
		v := verifier(t)
		session, err := tools.Open(tools.Options{Root: root, Home: v.Home, Config: v.Config})
		testenv.Must(t, err)
		t.Cleanup(func() { _ = session.Close() })
		snapshots, err := NewSnapshots(t.Context(), testenv.Dir(t), session, "")
		testenv.Must(t, err)
		for _, step := range []struct {
			edits files
			want  protocol.Outcome
		}{
			{files{"lib/__pycache__/calc.pyc": "litter"}, "no_change"},
			{files{"lib/calc.py": badCalc}, "tests_failed"},
			{files{"lib/calc.py": strings.Replace(goodCalc, "a + b", "b + a", 1)}, "verified"},
		} {
			testenv.Write(t, root, step.edits)
			change, err := snapshots.Change(t.Context())
			testenv.Must(t, err)
			if result, err := v.Verify(t.Context(), change); err != nil || result.Outcome != step.want {
				t.Errorf("got %s (%s), %v; want %s", result.Outcome, result.Reason, err, step.want)
			}
		}
	}
}
