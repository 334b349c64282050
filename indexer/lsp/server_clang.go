package lsp

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"mars/internal/failure"
	"mars/internal/home"
)

const compileCommands = "compile_commands.json"

func clangd() *server {
	languages := speaking("cpp", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx")
	maps.Copy(languages, speaking("c", ".c"))
	return &server{
		name: "clangd", language: "c, c++", command: []string{"clangd"}, languages: languages,
		install: "run `apt install clangd` or `brew install llvm`",
		inert:   true, prepare: prepareClangd,
		markers: []string{compileCommands, "build/" + compileCommands},
		ready:   func(pr project, s *signals) bool { return !pr.semantic || s.done("indexing") },
		absorb:  awaitPublication,
		doubt:   clangdDoubt, leavesOut: hasNoCommand,
	}
}

// prepareClangd gives clangd a copy of the compilation database, because it stores its
// index beside that file, and a .clangd file could send it back to the original. Without
// --query-driver, clangd runs none of the compilers that the database names.
func prepareClangd(ctx context.Context, l *launch) error {
	if strings.Contains(l.options.output(ctx, l.Argv[0], "--help"), "--background-index-priority") {
		l.Argv = append(l.Argv, "--background-index-priority=normal") // the default never finishes on a busy host
	}
	l.Argv = append(l.Argv, "--compile-commands-dir="+l.State, "--enable-config=false", "--clang-tidy=false",
		"--limit-references=0", "--limit-results=0", "--pch-storage=memory", "--log=error")
	if !l.semantic {
		return os.RemoveAll(filepath.Join(l.State, compileCommands))
	}
	const maxBytes = 1 << 30
	original := filepath.Join(l.options.Root, l.marker) // often a link to a build folder elsewhere
	if info, err := os.Stat(original); err == nil && (!info.Mode().IsRegular() || info.Size() > maxBytes) {
		return failure.New(failure.Refused, "%s is not a regular file of at most 1 GiB", l.marker)
	}
	database, err := os.ReadFile(original)
	if err != nil {
		return err
	}
	var commands []struct{ Directory, File string }
	if err := json.Unmarshal(database, &commands); err != nil {
		return failure.New(failure.Refused, "%s is not a compilation database: %w", l.marker, err).Try("generate it again")
	}
	l.built = map[string]bool{}
	for _, command := range commands {
		file := command.File
		if !filepath.IsAbs(file) {
			file = filepath.Join(command.Directory, file)
		}
		file, _ = filepath.EvalSymlinks(file)
		if name, inside := l.options.relative(file); inside {
			l.built[name] = true
		}
	}
	return home.WriteFile(filepath.Join(l.State, compileCommands), database)
}

// hasNoCommand reports whether clangd can only guess a file's flags. A header takes those of a file that includes it.
func hasNoCommand(q *inquiry, file string) bool {
	isHeader := strings.HasPrefix(path.Ext(file), ".h")
	return len(q.built) == 0 || !isHeader && !q.built[file]
}

func clangdDoubt(_ context.Context, q *inquiry) (string, error) {
	if !hasNoCommand(q, q.document.name) {
		return "", nil
	}
	return fmt.Sprintf("%s has no command for %s", q.marker, q.document.path), nil
}
