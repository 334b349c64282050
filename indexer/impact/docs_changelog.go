package impact

import (
	"path"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/project"
	"mars/indexer/query"
	"mars/indexer/search"
	"mars/internal/lazy"
)

var (
	changelogNames = strings.Fields("changelog changes history news releases release-notes release_notes releasenotes")
	manualFolders  = []string{"doc", "docs"}
)

// unreleasedMark matches the heading, or the line in place of a date, under which a changelog collects the next release.
var unreleasedMark = lazy.Regexp(`(?i)\b(unreleased|not yet released|in development|upcoming|next (release|version)|latest changes|tbd)\b|` +
	`^[#\s\[]*(dev|main|master|next)\]?$`)

// notAHeading matches an entry, an indented line, a directive, a comment and the definition of a link.
var notAHeading = lazy.Regexp(`^([-*+] |\s|[:.<]|\[.*\]:)`)

// addChangelogs adds the changelog that is to record a change. It cannot mention the change yet, so it is found by its place:
// the nearest one above each changed source file. A changelog with no section for unreleased changes is written when a
// release is made, often by a tool, and is left out.
func (p *affectedDocs) addChangelogs(changed []string) {
	var changelogs []graph.File
	for _, name := range changelogNames {
		changelogs = append(changelogs, docsNamed(p.r, name)...)
	}
	seen := map[string]bool{}
	for _, name := range changed {
		file, indexed := p.r.FileByPath(name)
		if !indexed || !isProduct(file) {
			continue
		}
		for _, changelog := range nearestChangelogs(changelogs, name) {
			if seen[changelog.Path] {
				continue
			}
			seen[changelog.Path] = true
			if line := p.unreleasedLine(changelog); line > 0 {
				p.collecting[changelog.Path] = true
				p.add(changelog.Path, 0, openChangelog, fileHop(changelog.Path, line, "collects the unreleased changes to"), fileHop(name, 1, ""))
			}
		}
	}
}

// isProduct reports whether a file is code that a project's users get, unlike its tests, examples and the build of its docs.
func isProduct(f graph.File) bool {
	return query.IsCode(f) && search.FileWeight(f) == 1 && !query.UnderFolder(f.Path, manualFolders...)
}

func nearestChangelogs(changelogs []graph.File, file string) (nearest []graph.File) {
	deepest := -1
	for _, changelog := range changelogs {
		folder := query.DirOf(changelog.Path)
		names := strings.Split(folder, "/")
		if at := slices.IndexFunc(names, func(name string) bool { return slices.Contains(manualFolders, name) }); at >= 0 {
			folder = path.Clean(path.Join(names[:at]...)) // it speaks for the project whose manual holds it
		}
		depth := len(strings.TrimPrefix(folder, "."))
		if !project.Holds(folder, file) || depth < deepest {
			continue
		}
		if depth > deepest {
			nearest, deepest = nil, depth
		}
		nearest = append(nearest, changelog)
	}
	return nearest
}

// unreleasedLine returns the line that opens a changelog's section for the next release, or 0. That section comes first, after
// at most a title and one on the changelog's own rules. A sentence or an entry that has the same words does not count.
func (p *affectedDocs) unreleasedLine(changelog graph.File) int {
	const headings, longestMark = 3, 50
	symbols := p.r.Symbols(changelog.ID)
	last := symbols[0].EndLine
	if len(symbols) > headings+1 {
		last = symbols[headings+1].StartLine - 1
	}
	source, _ := p.r.Source(changelog.ID) // if it has just changed, it is listed for that
	top, number := string(query.LineRange(source, 1, last)), 0
	if strings.Contains(top, "towncrier") { // which writes that section from files of their own
		return 0
	}
	for line := range strings.Lines(top) {
		number++
		text, _, _ := strings.Cut(strings.TrimRight(line, " \r\n"), "(http") // a heading may link to the commits
		if len(text) <= longestMark && !notAHeading().MatchString(text) && unreleasedMark().MatchString(text) {
			return number
		}
	}
	return 0
}

// recordsThePast reports whether a doc is named as a changelog is.
func recordsThePast(doc string) bool {
	return query.NameMatches(strings.ToUpper(doc), "CHANGE* HISTORY* NEWS* RELEASE*")
}

// docsNamed finds the docs with a name, whatever its case and their format.
func docsNamed(r graph.Reader, name string) (found []graph.File) {
	for _, extension := range []string{".md", ".mdx", ".markdown", ".rst"} {
		for _, id := range r.Named(name + extension) {
			if id.Index == 0 {
				found = append(found, r.File(id.File))
			}
		}
	}
	return found
}
