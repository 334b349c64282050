package tree

import (
	"context"
	"path"
	"slices"
	"strings"
)

var separators = strings.NewReplacer("_", "-", " ", "-")

// SameName reports whether two names of a file or folder are what a person would call the same. They may differ in
// case, in the mark between words, in .yml for .yaml, and in the .txt that an editor adds.
func SameName(a, b string) bool {
	usual := func(name string) string {
		name = strings.TrimSuffix(separators.Replace(strings.ToLower(strings.TrimSpace(name))), ".txt")
		if stem, ok := strings.CutSuffix(name, ".yml"); ok {
			return stem + ".yaml"
		}
		return name
	}
	return usual(a) == usual(b)
}

// Spellings returns the tree's paths that are name but for what SameName allows, in any of its parts.
// If name itself exists, it comes first.
func (t Tree) Spellings(ctx context.Context, name string) ([]string, error) {
	found := []string{"."}
	for part := range strings.SplitSeq(name, "/") {
		var below []string
		for _, dir := range found {
			names, err := t.List(ctx, dir)
			if err != nil {
				return nil, err
			}
			below = append(below, slices.DeleteFunc(names, func(other string) bool { return !SameName(path.Base(other), part) })...)
		}
		found = below
	}
	if at := slices.Index(found, name); at > 0 {
		found[0], found[at] = found[at], found[0]
	}
	return found, nil
}
