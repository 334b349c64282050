package lsp

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// project is the part of a repo that one server process works on.
type project struct {
	server   *server
	dir      string // the server's folder, from the repo's root
	marker   string // the file that made it a project, or ""
	semantic bool
}

// findProject gives the project of the files in dir. The nearest root decides.
func findProject(root string, s *server, dir string) project {
	for _, folder := range upwards(dir) {
		if source := firstMatch(root, folder, s.markers); source != "" {
			if s.workspace != nil {
				folder = s.workspace(root, folder)
			}
			return project{s, folder, source, true}
		}
		if source := firstMatch(root, folder, s.weakMarkers); source != "" {
			return project{s, folder, source, false}
		}
	}
	return project{s, ".", "", s.selfSufficient}
}

// upwards lists dir and the folders above it, as far as the repo's root.
func upwards(dir string) []string {
	folders := []string{dir}
	for dir != "." {
		dir = path.Dir(dir)
		folders = append(folders, dir)
	}
	return folders
}

// firstMatch finds a file in dir by the first glob that has one.
func firstMatch(root, dir string, globs []string) string {
	folder := os.DirFS(filepath.Join(root, dir))
	for _, glob := range globs {
		if matches, _ := fs.Glob(folder, glob); len(matches) > 0 {
			return path.Join(dir, matches[0])
		}
	}
	return ""
}

// slotKey is what two projects must share to share a server.
type slotKey struct {
	server   *server
	dir      string
	semantic bool
}

func (pr project) key() slotKey { return slotKey{pr.server, pr.dir, pr.semantic} }

// under reports whether a file is dir or lies in it. Both are relative to the repo's root.
func under(dir, file string) bool {
	return dir == "." || file == dir || strings.HasPrefix(file, dir+"/")
}

// trust is what the project's answers are worth, if its server is ready and raises no doubt.
func (pr project) trust() Trust {
	t := Trust{IndexReady: true, Semantic: true, BuildSettingsSource: noSettings, Server: pr.server.name, Confidence: High}
	if pr.server.maturity != "" {
		t.Confidence = pr.server.maturity
	}
	if pr.marker != "" {
		t.BuildSettingsSource = pr.marker
	}
	if !pr.semantic {
		names := make([]string, len(pr.server.markers))
		for i, marker := range pr.server.markers {
			names[i] = path.Base(marker)
		}
		t.doubt("the project has no " + strings.Join(slices.Compact(names), " or "))
	}
	return t
}
