package query

import (
	"fmt"
	"path"
	"strings"

	"mars/indexer/graph"
)

// NoSuchPath says that a path is not in the tree, with the file or folder that it most likely means.
func NoSuchPath(r graph.Reader, name string) string {
	const longest = 200 // bounds the work of a comparison
	want, best, bestDistance := []rune(strings.ToLower(name)), "", min(4, len(name)/4+1)+1
	seen := map[string]bool{".": true}
	for _, f := range r.Files() {
		for other := f.Path; !seen[other] && len(name) <= longest; other = DirOf(other) {
			seen[other] = true
			distance := bestDistance
			if gap := len(other) - len(name); -bestDistance < gap && gap < bestDistance {
				distance = EditDistance(want, []rune(strings.ToLower(other)))
			}
			if best == "" && distance >= bestDistance && path.Base(other) == path.Base(name) { // in another folder
				best = other
			} else if distance < bestDistance {
				best, bestDistance = other, distance
			}
		}
	}
	if best == "" {
		return fmt.Sprintf("No such path in the repo: %s.", name)
	}
	return fmt.Sprintf("No such path in the repo: %s. Did you mean %s?", name, best)
}

// IsMistypedPath reports whether a text is spelt like a path, and names nothing in the tree.
func IsMistypedPath(r graph.Reader, text string) bool {
	name, inside := RepoPath(r, text)
	if !inside || strings.ContainsAny(text, " *") || Exists(r, name) {
		return false
	}
	if strings.Contains(name, "/") {
		return true
	}
	for _, f := range r.Files() {
		if path.Ext(name) != "" && path.Ext(f.Path) == path.Ext(name) {
			return true
		}
	}
	return false
}

// EditDistance counts the insertions, deletions, replacements and swaps that turn a into b.
func EditDistance(a, b []rune) int {
	before, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			replace := last[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, last[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
		before, last, row = last, row, before
	}
	return last[len(b)]
}
