package cpp

import (
	"path"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/resolve/nominal"
)

// Prefixes of published keys.
const (
	fileKey    = "file "    // and a base name
	forwardKey = "forward " // and the name of a type that a file declares without defining it
)

// maxIncluded bounds the files that one file sees. What the rest declare can only be a candidate.
const maxIncluded = 2000

// included finds a header with no knowledge of the build's flags: beside the file that names it,
// else below any folder. A specifier starts with the bracket or quote that the source has.
func included(r *nominal.Resolver, from, specifier string) (spaces []nominal.Space, sure bool) {
	name, quoted := path.Clean(specifier[1:]), specifier[0] == '"'
	files, beside := r.Published(fileKey+path.Base(name)), path.Join(path.Dir(from), name)
	if quoted && slices.ContainsFunc(files, func(e graph.Export) bool { return e.Path == beside }) {
		return []nominal.Space{{File: beside}}, true
	}
	for strings.HasPrefix(name, "../") {
		name = name[len("../"):]
	}
	var nearest []nominal.Space
	for _, e := range files {
		folder, ok := strings.CutSuffix("/"+e.Path, "/"+name)
		if !ok || e.Path == from {
			continue
		}
		spaces = append(spaces, nominal.Space{File: e.Path})
		if strings.HasPrefix("/"+from, folder+"/") || path.Base(folder) == "include" {
			nearest = append(nearest, nominal.Space{File: e.Path})
		}
	}
	if len(nearest) > 0 {
		return nearest, len(nearest) == 1
	}
	// <time.h> is more likely the system's than one that lies in some other folder.
	return spaces, len(spaces) == 1 && (quoted || strings.Contains(name, "/"))
}

// seen returns the files that a chain of includes leads to from the one being linked.
func seen(r *nominal.Resolver) map[string]bool {
	if files, ok := r.State.(map[string]bool); ok {
		return files
	}
	files, queue := map[string]bool{r.Path: true}, []string{r.Path}
	for ; len(queue) > 0 && len(files) < maxIncluded; queue = queue[1:] {
		for _, s := range r.Imported(nominal.Space{File: queue[0]}, nominal.Include) {
			if !files[s.File] {
				files[s.File], queue = true, append(queue, s.File)
			}
		}
	}
	r.State = files
	return files
}

func reach(r *nominal.Resolver, _ string, d *nominal.Decl) nominal.Reach {
	files := seen(r)
	switch {
	case files[d.Path]:
		return nominal.Visible
	case d.Has(nominal.Private):
		return nominal.Hidden
	case d.Sort == nominal.Types && slices.ContainsFunc(r.Published(forwardKey+d.Name), func(e graph.Export) bool { return files[e.Path] }):
		return nominal.Declared
	}
	return nominal.Unsure
}
