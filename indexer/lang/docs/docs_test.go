package docs

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mars/indexer/graph"
	"mars/indexer/lang"
)

// exportsOf serves one file's exports as a graph would.
type exportsOf struct {
	graph.Reader
	facts *lang.Facts
}

func (e exportsOf) Exports(key string) (found []graph.Export) {
	for _, x := range e.facts.Exports {
		if x.Key == key {
			found = append(found, graph.Export{Value: x.Value})
		}
	}
	return found
}

// read returns a doc's headings and mentions, a line each.
func read(t *testing.T, file, source string) (headings, mentions []string) {
	t.Helper()
	facts, err := New().Extract(t.Context(), file, []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range facts.Symbols[1:] {
		headings = append(headings, fmt.Sprintf("%s %d-%d in %d", s.Name, s.StartLine, s.EndLine, s.Parent))
	}
	for _, x := range facts.Exports {
		for _, m := range lookUp(exportsOf{facts: facts}, x.Key) {
			form := []string{"prose", "code", "sample", "members"}[m.Form]
			mentions = append(mentions, strings.TrimSpace(fmt.Sprintf("%s @%d/%d %s %s", x.Key[len("doc."):], m.Section, m.Line, form, m.Text)))
		}
	}
	return headings, mentions
}

func TestFormats(t *testing.T) {
	for _, c := range []struct {
		file, source   string
		headings, want []string
		absent         []string
	}{
		{
			"a.md",
			"---\nid: T-004\nsymbols: [Add]\n---\n# The `API`\nSee [it](../src/a%20b.go#L3), `Store.Get` or parse_config.\n" +
				"```go\n# no heading\nrun(word)\n```\nTwo\n---\nThe Greet function, https://h.test/o/r/blob/main/x/y.py and https://h.test/z.py.\n# End\n",
			[]string{"The API 5-13 in 0", "Two 11-13 in 1", "End 14-14 in 0"},
			[]string{
				"id:T-004 @0/2 prose T-004", "name:Add @0/3 code", "path:a b.go @1/6 prose ../src/a b.go", "name:Get @1/6 code Store",
				"name:parse_config @1/6 prose", "name:run @1/9 sample", "name:Greet @2/13 prose", "path:y.py @2/13 prose x/y.py",
			},
			[]string{"name:See", "name:word", "path:z.py"},
		},
		{
			"a.html",
			"<h1>One &amp;\n<em>all</em></h1>\n<style>.no_name{}</style><script src=\"js/app.js?v=1\"></script>\n<h2>Two</h2><code>save</code> save\n",
			[]string{"One & all 1-4 in 0", "Two 4-4 in 1"},
			[]string{"path:app.js @1/3 prose js/app.js", "name:save @2/4 code"},
			[]string{"name:no_name", "name:save @2/4 prose"},
		},
		{
			"a.rst",
			"===\nTop\n===\n\nUse :meth:`~app.Server.run`::\n\n    start()\n\nSub\n---\n\n.. autoclass:: app.Server\n.. literalinclude:: ../x.py\n",
			[]string{"Top 1-13 in 0", "Sub 9-13 in 1"},
			[]string{"name:run @1/5 code Server", "name:start @1/7 sample", "name:Server @2/12 members app", "path:x.py @2/13 prose ../x.py"},
			[]string{"name:Use", "name:app @2"},
		},
		{
			"a.feature",
			"Feature: Pay\n\n  @F-002-S001\n  Scenario: By card\n    When chargeCard runs\n    \"\"\"\n    Scenario: no\n    \"\"\"\n  Scenario Outline: Cash\n",
			[]string{"Pay 1-9 in 0", "By card 3-8 in 1", "Cash 9-9 in 1"},
			[]string{"id:F-002-S001 @2/3 prose F-002-S001", "name:chargeCard @2/5 prose"},
			nil,
		},
	} {
		t.Run(c.file, func(t *testing.T) {
			headings, mentions := read(t, c.file, c.source)
			if diff := cmp.Diff(c.headings, headings); diff != "" {
				t.Error(diff)
			}
			for _, want := range c.want {
				if !slices.Contains(mentions, want) {
					t.Errorf("no %q in %q", want, mentions)
				}
			}
			for _, absent := range c.absent {
				if slices.ContainsFunc(mentions, func(m string) bool { return strings.HasPrefix(m, absent) }) {
					t.Errorf("%q is in %q", absent, mentions)
				}
			}
			crlfHeadings, crlfMentions := read(t, c.file, strings.ReplaceAll(c.source, "\n", "\r\n"))
			if diff := cmp.Diff(append(headings, mentions...), append(crlfHeadings, crlfMentions...)); diff != "" {
				t.Errorf("CRLF reads differently:\n%s", diff)
			}
		})
	}
}

func TestOddInputIsRead(t *testing.T) {
	for _, file := range []string{"a.md", "a.html", "a.rst", "a.feature"} {
		for _, source := range []string{"", "---", "# \xff\xfe\n==", strings.Repeat("> ", 100_000), strings.Repeat("<h1>`", 50_000)} {
			headings, _ := read(t, file, source)
			if joined := strings.Join(headings, ""); strings.ToValidUTF8(joined, "") != joined {
				t.Errorf("%s: headings %q are not UTF-8", file, headings)
			}
		}
	}
}

func TestConventions(t *testing.T) {
	for file, want := range map[string]Role{
		"docs/features/F-001-pay.md": Feature, "spec/pay.feature": Feature, "docs/features/README.md": Plain,
		"docs/tickets/done/T-12-x.md": Ticket, "T-12-x.md": Plain,
	} {
		if got := RoleOf(file); got != want {
			t.Errorf("RoleOf(%s) = %d, want %d", file, got, want)
		}
	}
	if diff := cmp.Diff([]string{"F-001-S002", "T-7", "F-3"}, IDs("F-001-S002, UTF-8 (T-7) F-x F-3-Slug")); diff != "" {
		t.Error(diff)
	}
}
