package tests_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"mars/indexer/change"
	"mars/indexer/graph"
	"mars/indexer/impact"
	"mars/indexer/query/querytest"
	"mars/indexer/tests"
)

const shop = `
-- pytest.ini --
-- shop/__init__.py --
-- shop/price.py --
def price():
    return 1
-- db/schema/items.sql --
create table items (id int);
-- tests/test_price.py --
from shop.price import price
def test_price(): price()
def test_other(): pass
-- tests/test_smoke.py --
def test_smoke(): pass
-- tests/db/conftest.py --
-- tests/db/test_items.py --
def test_items(): pass
`

func choose(r querytest.Repo, req impact.Request) (result impact.Result, err error) {
	r.Read(func(g graph.Reader) { result, err = impact.Of(r.T.Context(), g, req) })
	return result, err
}

// selected also checks that code_impact lists the same tests.
func selected(r querytest.Repo, req impact.Request) []string {
	r.T.Helper()
	result, err := choose(r, req)
	if err != nil {
		r.T.Fatal(err)
	}
	querytest.WantList(r.T, result.Tests, result.Selection.Paths()...)
	return slices.Sorted(slices.Values(result.Tests))
}

func TestRules(t *testing.T) {
	const sql, source = "db/schema/items.sql", "shop/price.py"
	const items, price, smoke = "tests/db/test_items.py", "tests/test_price.py", "tests/test_smoke.py"
	for name, c := range map[string]struct {
		config, changed string
		want            []string
	}{
		"none":                       {"# nothing yet", sql, []string{items, price, smoke}},
		"a list replaces a guess":    {"rules:\n- changed: db/**/*.sql\n  run: [tests/db/**]", sql, []string{items}},
		"a list adds to the graph":   {"rules:\n- changed: shop\n  run: tests/db", source, []string{items, price}},
		"run none":                   {"rules:\n- changed: [db/, shop/]\n  run: none", source, nil},
		"run all":                    {"rules:\n- changed: shop/*.py\n  run: all", source, []string{items, price, smoke}},
		"every matching rule counts": {"rules:\n- {changed: db, run: none}\n- {changed: '**/*.sql', run: tests/db}", sql, []string{items}},
		"always":                     {"always: [tests/test_smoke.py]", source, []string{price, smoke}},
		"ignore":                     {"ignore: [tests/db]", sql, []string{price, smoke}},
		"the file itself":            {"", tests.ConfigFile, []string{items, price, smoke}},
		"copied from a web page":     {"always:\u00a0[tests/test_smoke.py]", source, []string{price, smoke}},
		"as Windows saves it":        {"\ufeffrules:\r\n- changed: .\\db\\**\r\n  run: [ /tests/db/ ]\r\n", sql, []string{items}},
	} {
		t.Run(name, func(t *testing.T) {
			r := querytest.NewRepo(t, shop)
			r.Write(tests.ConfigFile, c.config)
			querytest.WantList(t, selected(r, impact.Request{Paths: []string{c.changed}}), c.want...)
		})
	}
}

func TestAMistakeInTheRulesIsNamed(t *testing.T) {
	r := querytest.NewRepo(t, shop)
	for config, want := range map[string]string{
		"alway: [a]":                           "line 1: unknown key alway",
		"always: [tests/test_smoek.py]":        "tests/test_smoek.py matches no file",
		"always: [../a]":                       "neither a path in the repo nor a glob",
		"rules:\n- changed: db":                "rule 1 needs both changed and run",
		"rules:\n- changed: “db”\n  run: all":  "curly quotes",
		"rules:\n- changed: *.sql\n  run: all": "line 2",
		"always: []\n---\nignore: [a]":         "more than one YAML document",
	} {
		r.Write(tests.ConfigFile, config)
		if _, err := choose(r, impact.Request{Paths: []string{"shop/price.py"}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", config, err, want)
		}
	}
}

func TestAnIgnoredFileIsKeptFromTheRunnersOwnSearch(t *testing.T) {
	r := querytest.NewRepo(t, shop)
	result, _ := choose(r, impact.Request{All: true})
	querytest.WantList(t, result.Commands, "python3 -m pytest")
	r.Write(tests.ConfigFile, "ignore: tests/db")
	result, _ = choose(r, impact.Request{All: true})
	querytest.WantList(t, result.Commands, "python3 -m pytest tests/test_price.py tests/test_smoke.py")
}

func TestOnlyTestsAreRun(t *testing.T) {
	r := querytest.NewRepo(t, `
-- manage.py --
import django
-- shop/tests.py --
from django.test import TestCase
class T(TestCase):
    def test_a(self): pass
-- static/js/jquery.min.js --
!function(e){function test(a,b){return /x/.test(a)}test("a",function(){})}(window);
-- shop/testdata/test_sample.py --
def test_sample(): pass
`)
	result, _ := choose(r, impact.Request{All: true})
	querytest.WantList(t, result.Commands, "python3 manage.py test")
	result, _ = choose(r, impact.Request{Paths: []string{"static/js/jquery.min.js"}})
	if commands := strings.Join(result.Commands, "\n"); strings.Contains(commands, "node") {
		t.Error(commands)
	}
}

func TestAnUnreadLanguageTakesItsWholeSuite(t *testing.T) {
	r := querytest.NewRepo(t, "-- mix.exs --\n-- lib/user.ex --\n-- test/user_test.exs --\n")
	result, err := choose(r, impact.Request{Paths: []string{"lib/user.ex"}})
	querytest.WantList(t, result.Tests, "test/user_test.exs")
	querytest.WantList(t, result.Commands, "mix test")
	if s := result.Selection; err != nil || !s.All || s.Reasons[0].Path != "lib/user.ex" {
		t.Errorf("%+v, %v", s, err)
	}
}

func TestShardsShareOutTheSelection(t *testing.T) {
	r := querytest.NewRepo(t, shop+"-- go.mod --\nmodule m\n-- p/a_test.go --\npackage p\n-- p/b_test.go --\npackage p\n")
	querytest.WantList(t, selected(r, impact.Request{All: true, Shard: tests.Shard{Index: 1, Count: 2}}),
		"p/a_test.go", "p/b_test.go", "tests/test_price.py")
	second := impact.Request{All: true, Shard: tests.Shard{Index: 2, Count: 2}}
	querytest.WantList(t, selected(r, second), "tests/db/test_items.py", "tests/test_smoke.py")
	result, _ := choose(r, second)
	querytest.WantList(t, result.Commands, "python3 -m pytest tests/db/test_items.py tests/test_smoke.py")

	// A test keeps its shard whatever else is selected.
	querytest.WantList(t, selected(r, impact.Request{Paths: []string{"tests/test_smoke.py"}, Shard: second.Shard}), "tests/test_smoke.py")

	for _, bad := range []string{"", "1", "0/2", "3/2", "1/0", "-1/2", "1/2/3", "1/2x", "a/b"} {
		if _, err := tests.ParseShard(bad); err == nil {
			t.Errorf("%q was taken", bad)
		}
	}
}

// oneRecorded is a recording in which one test executed everything.
type oneRecorded struct{ asked []change.File }

func (o *oneRecorded) Pick(_ context.Context, _ graph.Reader, changes []change.File, _ tests.GraphFunc) (tests.Picks, bool, error) {
	o.asked = changes
	return tests.Picks{Tests: []tests.Pick{{Test: tests.Test{Path: "tests/test_smoke.py"}, Why: "executed it"}}}, true, nil
}

func TestARecordingReplacesTheGraphButNotTheRules(t *testing.T) {
	r := querytest.NewRepo(t, shop)
	r.Write(tests.ConfigFile, "rules: [{changed: db, run: tests/db}]")
	recording := &oneRecorded{}
	result, err := choose(r, impact.Request{Paths: []string{"shop/price.py", "db/schema/items.sql"}, Recording: recording})
	querytest.WantList(t, result.Tests, "tests/test_smoke.py", "tests/db/test_items.py")
	querytest.WantList(t, []string{result.Selection.Source, result.Evidence["tests/test_smoke.py"]}, "recording", "executed it")
	if err != nil || len(recording.asked) != 1 {
		t.Errorf("%+v, asked about %v, %v", result.Selection, recording.asked, err)
	}
}

func TestAProjectWhoseDoctestsRunIsTakenWhole(t *testing.T) {
	for settings, whole := range map[string]bool{
		"addopts = -q --doctest-modules":                                true,
		"addopts = --doctest-glob=*.md":                                 true,
		"addopts = --doctest-modules\r\ntestpaths = tests shop\r\n":     true,
		"addopts = --doctest-modules\ntestpaths =\n  tests\n  shop":     true,
		"addopts = --doctest-modules\r\ntestpaths = tests\r\nx = 1\r\n": false,
		"testpaths = [\"tests\"]\naddopts = \"--doctest-modules\"":      false,
		"# addopts = --doctest-modules":                                 false,
	} {
		t.Run(settings, func(t *testing.T) {
			r := querytest.NewRepo(t, shop)
			r.Write("pytest.ini", "[pytest]\n"+settings)
			r.Commit()
			r.Edit("shop/price.py", "1", "2")
			result, err := choose(r, impact.Request{})
			if err != nil || result.Selection.All != whole || slices.Contains(result.Tests, "tests/test_smoke.py") != whole {
				t.Errorf("got %+v, %v", result.Selection, err)
			}
		})
	}
}
