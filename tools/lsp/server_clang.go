package lsp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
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
		doubt:   clangdDoubt, leavesOut: hasNoCommand, dropOutdated: dropOutdatedShards,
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
	var database []byte
	if l.semantic {
		var err error
		if database, err = readCommands(l); err != nil {
			return err
		}
	}
	// With nothing of the repo's to index, clangd would never say that it had finished.
	if l.semantic = len(l.built) > 0; !l.semantic {
		return os.RemoveAll(filepath.Join(l.State, compileCommands))
	}
	return home.WriteFile(filepath.Join(l.State, compileCommands), database)
}

// readCommands gives the project's compilation database, and notes which files it builds.
func readCommands(l *launch) ([]byte, error) {
	const maxBytes = 1 << 30
	original := filepath.Join(l.options.Root, l.marker) // often a link to a build folder elsewhere
	if info, err := os.Stat(original); err == nil && (!info.Mode().IsRegular() || info.Size() > maxBytes) {
		return nil, failure.New(failure.Refused, "%s is not a regular file of at most 1 GiB", l.marker)
	}
	database, err := os.ReadFile(original)
	if err != nil {
		return nil, err
	}
	database = bytes.TrimPrefix(database, []byte("\uFEFF"))
	var commands []struct{ Directory, File string }
	if err := json.Unmarshal(database, &commands); err != nil {
		return nil, failure.New(failure.Refused, "%s is not a compilation database: %w", l.marker, err).Try("generate it again")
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
	return database, nil
}

// hasNoCommand reports whether clangd can only guess a file's flags. A header takes those of a file that includes it.
func hasNoCommand(q *inquiry, file string) bool {
	return len(q.built) == 0 || !isHeader(file) && !q.built[file]
}

func isHeader(file string) bool { return strings.HasPrefix(path.Ext(file), ".h") }

// dropOutdatedShards has the files that hold a name indexed again, if a header has changed since they
// last were. Left to itself, clangd indexes a file again only when its own text changes, so after an
// edit to a declaration it finds no use of the new one. A file's shard is NAME.HASH.idx.
func dropOutdatedShards(ctx context.Context, q *inquiry, name string) (dropped bool) {
	var headersChanged int64
	for file, st := range q.disk {
		if isHeader(file) {
			headersChanged = max(headersChanged, st.changed)
		}
	}
	state, err := os.OpenRoot(q.State) // the sandbox can have left links in there
	if err != nil {
		return false
	}
	defer state.Close()
	const index = ".cache/clangd/index"
	shards, _ := fs.ReadDir(state.FS(), index) // with no index, nothing is out of date
	outdated := map[string][]string{}
	for _, shard := range shards {
		if info, err := shard.Info(); err == nil && info.ModTime().UnixNano() <= headersChanged { // file times move in ticks
			withHash := strings.TrimSuffix(shard.Name(), ".idx")
			source := strings.TrimSuffix(withHash, path.Ext(withHash))
			outdated[source] = append(outdated[source], shard.Name())
		}
	}
	for file := range q.mentions(ctx, name, func(file string) bool { return outdated[path.Base(file)] != nil }) {
		for _, shard := range outdated[path.Base(file)] {
			dropped = state.Remove(path.Join(index, shard)) == nil || dropped
		}
	}
	return dropped
}

func clangdDoubt(_ context.Context, q *inquiry) (string, error) {
	if !hasNoCommand(q, q.document.name) {
		return "", nil
	}
	return fmt.Sprintf("%s has no command for %s", q.marker, q.document.path), nil
}
