package lsp

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
)

type referenceParams struct {
	positionParams
	Context struct {
		IncludeDeclaration bool `json:"includeDeclaration"`
	} `json:"context"`
}

// References finds the uses of the target.
func (p *Pool) References(ctx context.Context, t Target, withDeclaration bool) (Answer[Location], error) {
	renewed := false
	return askAt(ctx, p, t, func(ctx context.Context, q *inquiry, at positionParams) ([]Location, error) {
		name := q.document.wordAt(at.Position)
		if q.server.dropOutdated != nil && !renewed && q.server.dropOutdated(ctx, q, name) {
			renewed = true
			return nil, errOutdated
		}
		if q.server.searchesOpenFiles {
			if err := q.openMentions(ctx, name); err != nil {
				return nil, err
			}
		}
		params := referenceParams{positionParams: at}
		params.Context.IncludeDeclaration = withDeclaration
		found, err := q.locations(ctx, "textDocument/references", params)
		if err == nil && q.semantic {
			q.noteUnsearched(ctx, name, found)
		}
		return found, err
	})
}

// mentions yields the repo's files in the server's language, of those that pass a filter, that hold a name.
func (q *inquiry) mentions(ctx context.Context, name string, filter func(file string) bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, file := range slices.Sorted(maps.Keys(q.disk)) {
			if ctx.Err() != nil || !q.server.handles(file) || !filter(file) {
				continue
			}
			if src, err := readSource(q.options.Root, file); err == nil && len(Columns(src.text, name)) > 0 && !yield(file) {
				return
			}
		}
	}
}

// openMentions opens the files under the project's folder that hold a name. Build settings often
// leave out tests and scripts, whose uses the server would otherwise pass over in silence.
func (q *inquiry) openMentions(ctx context.Context, name string) error {
	const maxMentions = 300
	opened := 0
	for file := range q.mentions(ctx, name, func(file string) bool { return under(q.dir, file) }) {
		if opened++; opened > maxMentions {
			q.trust.Note(fmt.Sprintf("Over %d files hold this name, so uses in files that the build settings leave out may be missing.",
				maxMentions))
			break
		}
		if _, err := q.open(file); err != nil {
			return err
		}
	}
	return q.absorb(ctx)
}

// noteUnsearched names the files that hold a name and gave no result, where that proves nothing.
func (q *inquiry) noteUnsearched(ctx context.Context, name string, found []Location) {
	searched := map[string]bool{q.document.name: true}
	for _, l := range found {
		searched[l.Path] = true
	}
	foreign := q.foreignFiles()
	if files := firstFew(q.mentions(ctx, name, func(file string) bool { return !searched[file] && foreign(file) })); files != "" {
		q.trust.Note("The name is also in other projects, which may not have been searched: " + files +
			". To search one, ask about the name there.")
	}
	if q.server.leavesOut == nil {
		return
	}
	leftOut := func(file string) bool { return !searched[file] && !foreign(file) && q.server.leavesOut(q, file) }
	if files := firstFew(q.mentions(ctx, name, leftOut)); files != "" {
		q.trust.Note("The name is also in files that this build leaves out, which were not searched: " + files + ".")
	}
}

// foreignFiles gives a test of whether a file is another server's to search: its project lies
// beside or above this one, or within it where opening the file does not help.
func (q *inquiry) foreignFiles() func(file string) bool {
	byFolder := map[string]bool{}
	return func(file string) bool {
		folder := path.Dir(file)
		if inside := under(q.dir, folder); !inside || q.server.searchesOpenFiles {
			return !inside
		}
		foreign, known := byFolder[folder]
		if !known {
			foreign = findProject(q.options.Root, q.server, folder).dir != q.dir
			byFolder[folder] = foreign
		}
		return foreign
	}
}

// firstFew stops early, since each further file has to be found by reading.
func firstFew(files iter.Seq[string]) string {
	const few = 5
	var list []string
	for file := range files {
		if len(list) == few {
			return strings.Join(list, ", ") + " and more"
		}
		list = append(list, file)
	}
	return strings.Join(list, ", ")
}
