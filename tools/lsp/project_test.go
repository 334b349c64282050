package lsp

import (
	"path"
	"testing"

	"mars/internal/testenv"
)

func TestProjectRoots(t *testing.T) {
	root := testenv.Dir(t)
	testenv.Write(t, root, map[string]string{
		"svc/go.mod": "", "svc/tools/go.mod": "", "[id]/tsconfig.json": "", "native/build/compile_commands.json": "",
		"rs/Cargo.toml": "\uFEFF[workspace]\r\nexclude = ['apart']\r\n", "rs/member/Cargo.toml": "", "rs/apart/Cargo.toml": "",
		"kt/settings.gradle.kts": "", "kt/app/build.gradle.kts": "",
	})
	for _, c := range []struct {
		server            *server
		file, dir, marker string
		semantic          bool
	}{
		{gopls(), "svc/api/a.go", "svc", "svc/go.mod", true},
		{gopls(), "svc/tools/a.go", "svc/tools", "svc/tools/go.mod", true},
		{gopls(), "loose/a.go", ".", "", false},
		{pyright(), "loose/a.py", ".", "", true},
		{typescript(), "[id]/page.tsx", "[id]", "[id]/tsconfig.json", true},
		{clangd(), "native/src/a.c", "native", "native/build/compile_commands.json", true},
		{rustAnalyzer(), "rs/member/src/lib.rs", "rs", "rs/member/Cargo.toml", true},
		{rustAnalyzer(), "rs/apart/src/lib.rs", "rs/apart", "rs/apart/Cargo.toml", true},
		{kotlinLSP(), "kt/app/src/A.kt", "kt", "kt/app/build.gradle.kts", true},
	} {
		if got, want := findProject(root, c.server, path.Dir(c.file)), (project{c.server, c.dir, c.marker, c.semantic}); got != want {
			t.Errorf("%s: got %+v, want %+v", c.file, got, want)
		}
	}
}
