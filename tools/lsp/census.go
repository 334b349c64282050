package lsp

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"mars/internal/failure"
)

// population is a project and its files.
type population struct {
	project
	files  map[string][]string // by top folder, in order
	total  int
	sample string
}

// census lists the projects that have files under a path, largest first, and the languages that no server can take.
func (p *Pool) census(ctx context.Context, within string) (projects []*population, unserved []string, err error) {
	type choice struct {
		server *server
		err    error
	}
	choices, inFolder, found := map[string]choice{}, map[slotKey]project{}, map[slotKey]*population{}
	err = walk(ctx, p.options.Root, func(file string) {
		if !under(within, file) || !slices.ContainsFunc(p.servers, func(s *server) bool { return s.handles(file) }) {
			return
		}
		chosen, known := choices[path.Ext(file)]
		if !known {
			chosen.server, chosen.err = p.serverFor(ctx, file)
			choices[path.Ext(file)] = chosen
		}
		if chosen.err != nil {
			return
		}
		folder := slotKey{server: chosen.server, dir: path.Dir(file)}
		pr, known := inFolder[folder]
		if !known {
			pr = findProject(p.options.Root, chosen.server, folder.dir)
			inFolder[folder] = pr
		}
		if found[pr.key()] == nil {
			found[pr.key()] = &population{project: pr, files: map[string][]string{}}
		}
		found[pr.key()].add(file)
	})
	for _, chosen := range choices {
		if chosen.err != nil {
			unserved = append(unserved, failure.Line(chosen.err))
		}
	}
	slices.Sort(unserved)
	return slices.SortedFunc(maps.Values(found), func(a, b *population) int {
		return cmp.Or(b.total-a.total, strings.Compare(a.sample, b.sample))
	}), slices.Compact(unserved), err
}

// add keeps as the sample the first file of the fullest top folder, which is likelier
// to be part of the build than a script or a tool's settings beside the marker.
func (pop *population) add(file string) {
	top := func(file string) string {
		first, _, nested := strings.Cut(strings.TrimPrefix(file, pop.dir+"/"), "/")
		if !nested {
			return ""
		}
		return first
	}
	pop.total++
	pop.files[top(file)] = append(pop.files[top(file)], file)
	if files := pop.files[top(file)]; pop.sample == "" || len(files) >= len(pop.files[top(pop.sample)]) {
		pop.sample = files[0]
	}
}
