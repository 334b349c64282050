package tools

import (
	"fmt"
	"testing"

	"mars/internal/testenv"
	"mars/tools/lsp"
)

// In each repo, lib declares Area on line 3, and app calls it on line 4.
func TestLoneCarriageReturnsMoveNoPosition(t *testing.T) {
	for name, c := range map[string]struct {
		server, lib, app string
		declared, called int // the columns
		files            map[string]string
	}{
		"pyright, with no LF": {"pyright", "lib.py", "app.py", 5, 5, map[string]string{
			"lib.py": "# one\r# two\rdef Area():\r    pass\r", "app.py": "import os\rimport lib\r\rlib.Area()\r",
		}},
		"pyright, with a stray CR": {"pyright", "lib.py", "app.py", 5, 11, map[string]string{
			"lib.py": "# one\r# more\n# two\r\ndef Area():\n    pass\n", "app.py": "# a\r\r# 😀\nimport lib\n\nx = 1\rlib.Area()\n",
		}},
		"gopls, with a stray CR": {"gopls", "lib.go", "app.go", 6, 10, map[string]string{
			"go.mod": "module m\n", "lib.go": "package m // one\rmore\n\nfunc Area() int { return 0 }\n",
			"app.go": "package m\n\n// a\rb\nvar _ =\r Area()\n",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			needServer(t, c.server)
			s := observerSession(t, testenv.Repo(t, c.files))
			declared, called := lsp.Place{Path: c.lib, Line: 3, Column: c.declared}, lsp.Place{Path: c.app, Line: 4, Column: c.called}
			ask := func(tool string, at, want lsp.Place) {
				args := fmt.Sprintf(`{"path": %q, "line": %d, "column": %d}`, at.Path, at.Line, at.Column)
				if got := answerOf[lsp.Location](t, s, tool, args).Results; len(got) != 1 || got[0].Place != want {
					t.Errorf("%s gave %+v, want %+v", tool, got, want)
				}
			}
			ask("code_definition", called, declared) // the server reads lib from the disk
			ask("code_references", declared, called)
		})
	}
}
