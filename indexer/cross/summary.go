package cross

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"mars/indexer"
	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/graphs"
	"mars/indexer/lang"
	"mars/indexer/manifest"
	"mars/indexer/project"
	"mars/indexer/query"
	"mars/indexer/scan"
	"mars/indexer/search"
	"mars/indexer/store"
)

// formatVersion changes whenever this package or package manifest would write another summary, table of words or list of uses.
const formatVersion = 3

func signatureOf(languages []lang.Language) uint64 {
	return xxhash.Sum64String(fmt.Sprint(formatVersion, indexer.Signature(languages)))
}

// summary is what a question needs to know of a repo to decide whether to open its graph.
type summary struct {
	Signature uint64
	Version   store.Version // of the graph
	// Tree stands for the sizes and times of the source files and manifests, and Checkout for those of git's index, which any pull or
	// commit rewrites. Zero matches nothing.
	Tree, Checkout uint64
	graph.Freshness

	Files     int
	Languages map[string]int
	manifest.Contents
	// Imports holds, by ecosystem, the modules that the code imports and the repo does not offer.
	Imports map[string][]string `json:",omitempty"`
	// Exports changes whenever the files of its packages show something else to their users.
	Exports  uint64
	Routes   []servedRoute `json:",omitempty"`
	Requests []sentRequest `json:",omitempty"`
}

// site names a symbol in a way that can be stored.
type site struct {
	File   string
	Index  int32
	Name   string // qualified
	InTest bool   `json:",omitempty"`
}

func siteOf(r graph.Reader, id graph.ID) site {
	file := r.File(id.File)
	return site{file.Path, id.Index, r.Symbol(id).QualifiedName, query.ServesTests(file)}
}

// in finds the symbol again. It is false if the graph has changed there.
func (s site) in(r graph.Reader) (graph.ID, bool) {
	file, ok := r.FileByPath(s.File)
	id := graph.ID{File: file.ID, Index: s.Index}
	return id, ok && int(s.Index) < file.Symbols && r.Symbol(id).QualifiedName == s.Name
}

type servedRoute struct {
	framework.Route
	At   site
	Line int
}

type sentRequest struct {
	framework.Request
	At site
}

// loadSummary leaves a member with no summary if there is none to trust.
func (q *question) loadSummary(m *member) {
	for _, place := range graphs.Places(q.Home, m.Root) {
		text, err := os.ReadFile(indexer.SummaryPath(place))
		if s := new(summary); err == nil && json.Unmarshal(text, s) == nil && s.Signature == q.signature {
			if m.summary, m.graphPath = s, place; s.Checkout != checkoutStamp(m.Root) {
				s.Checkout = 0
			}
			return
		}
	}
}

func checkoutStamp(root string) uint64 {
	info, err := os.Stat(filepath.Join(root, ".git", "index"))
	if err != nil {
		if info, err = os.Stat(root); err != nil {
			return 0
		}
	}
	return uint64(info.ModTime().UnixNano()+info.Size()) | 1
}

var (
	errGone    = errors.New("its folder has gone")
	errNoGraph = errors.New("it has no graph yet; run code_index")
)

func (q *question) checkOne(ctx context.Context, m *member) error {
	if m.checked {
		return nil
	}
	if err := q.inTime(m); err != nil {
		return err
	}
	old, checkout := m.summary, checkoutStamp(m.Root)
	m.checked, m.summary = true, nil
	listing, err := q.scan(ctx, m.Root)
	if errors.Is(err, fs.ErrNotExist) {
		return errGone
	} else if err != nil {
		return err
	}
	tree := fingerprint(listing)
	if old != nil && old.Tree == tree && tree != 0 && old.Checkout == checkout && old.Status == graph.Fresh {
		m.summary = old
		return nil
	}
	index, err := q.open(m)
	if err != nil {
		return err
	}
	defer index.Close()
	m.graphPath = index.GraphPath()
	return q.readIndex(ctx, index, func(r graph.Reader) error {
		if r.Freshness().Status == graph.Missing {
			return errNoGraph
		}
		s, stored := summarize(r, listing, q.Settings.MaxFileBytes), indexer.StoredOf(r)
		s.Signature, s.Tree, s.Checkout = q.signature, tree, checkout
		m.summary, m.unsaved = s, true
		// A summary that cannot be saved is only made again next time.
		_ = stored.WhileCurrent(ctx, func() error { return m.save(stored, old == nil || old.Version != s.Version) })
		return nil
	})
}

// scan lists the source files and the manifests. It runs before the graph is refreshed, so that no edit can fall between the two unseen.
func (q *question) scan(ctx context.Context, root string) (*scan.Listing, error) {
	scanner := scan.Scanner{
		Root: root, MaxFiles: q.Settings.MaxFiles, MaxFileBytes: q.Settings.MaxFileBytes,
		Wanted: func(path string) bool {
			return slices.ContainsFunc(q.languages, func(l lang.Language) bool { return l.Match(path) != "" }) ||
				manifest.Is(path) || project.UnreadLanguage(path) != ""
		},
	}
	return scanner.Scan(ctx, nil)
}

// fingerprint is zero if a file is so new that another write might leave its times as they are.
func fingerprint(listing *scan.Listing) uint64 {
	sum, now := xxhash.New(), time.Now()
	for _, file := range listing.Files {
		if file.Stamp.IsRecent(now) {
			return 0
		}
		fmt.Fprintln(sum, file.Path, file.Stamp.Size, file.Stamp.Modified, file.Stamp.Changed, file.Stamp.Inode)
	}
	fmt.Fprintln(sum, listing.Skipped)
	return sum.Sum64()
}

// save writes the summary last, since it vouches for the table of words.
func (m *member) save(stored indexer.Stored, withWords bool) error {
	if withWords {
		if err := writeFile(m.wordsPath(), encodeWords(stored)); err != nil {
			return err
		}
	}
	text, err := json.Marshal(m.summary)
	if err = errors.Join(err, stored.Err()); err == nil {
		err = writeFile(indexer.SummaryPath(m.graphPath), text)
	}
	m.unsaved = err != nil
	return err
}

// writeFile replaces a file in one step.
func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "draft")
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return err
}

func summarize(r graph.Reader, listing *scan.Listing, maxFileBytes int64) *summary {
	stored, totals := indexer.StoredOf(r), r.Totals()
	s := &summary{Version: stored.Manifest.Version, Freshness: r.Freshness(), Files: totals.Files, Languages: totals.Languages}
	tree := manifest.Tree{Read: func(path string) ([]byte, error) { return query.ReadNow(r, path, maxFileBytes) }}
	for _, file := range listing.Files {
		tree.Paths = append(tree.Paths, file.Path)
	}
	s.Contents = manifest.Read(tree)
	s.addImports(r)
	s.Exports = exportsOf(r, s.libraryFiles(r))
	wired := framework.Wire(r)
	for _, route := range wired.Routes() {
		s.Routes = append(s.Routes, servedRoute{route, siteOf(r, route.ID), r.Symbol(route.ID).StartLine})
	}
	for _, request := range wired.OutsideRequests() {
		s.Requests = append(s.Requests, sentRequest{request, siteOf(r, request.From)})
	}
	return s
}

func exportsOf(r graph.Reader, files []graph.File) uint64 {
	sum := xxhash.New()
	for _, file := range files {
		fmt.Fprintln(sum, file.Path, indexer.StoredOf(r).ExportsHash(file.ID))
	}
	return sum.Sum64()
}

func (s *summary) addImports(r graph.Reader) {
	own, outside := offersOf(s.Packages), map[packageKey]bool{}
	eachImport(r, func(file graph.File, imported packageKey) {
		if _, isOwn := longestMatch(own, imported); !isOwn && !outside[imported] && mayBeElsewhere(r, file, imported) {
			outside[imported] = true
		}
	})
	s.Imports = map[string][]string{}
	for imported := range maps.Keys(outside) {
		s.Imports[imported.ecosystem] = append(s.Imports[imported.ecosystem], imported.name)
	}
	for _, names := range s.Imports {
		slices.Sort(names)
	}
}

// mayBeElsewhere rules out the imports that a language finds with no package's help.
func mayBeElsewhere(r graph.Reader, importer graph.File, imported packageKey) bool {
	switch imported.ecosystem {
	case manifest.Go: // a path with no dot in its host is the standard library's, unless go.mod requires it
		host, _, _ := strings.Cut(imported.name, "/")
		return strings.Contains(host, ".")
	case manifest.Python: // a script finds its neighbours, unless they are parts of a package
		top, _, _ := strings.Cut(imported.name, ".")
		has := func(parts ...string) bool { return search.IsIndexed(r, path.Join(parts...)) }
		for dir := importer.Path; dir != "."; {
			if dir = query.DirOf(dir); !has(dir, "__init__.py") && (has(dir, top+".py") || has(dir, top, "__init__.py")) {
				return false
			}
		}
	}
	return true
}

func eachImport(r graph.Reader, each func(graph.File, packageKey)) {
	for _, export := range r.Exports(lang.ImportsKey) {
		file, _ := r.FileByPath(export.Path)
		if isCopied(file.Path) {
			continue
		}
		for name := range strings.SplitSeq(string(export.Value), "\n") {
			each(file, packageKey{graph.Family(file.Language), name})
		}
	}
}

// isCopied reports whether a file is a copy of another project's.
func isCopied(path string) bool { return query.UnderFolder(path, "vendor", "node_modules") }

// libraryFiles returns the files that other repos can reach through the packages, and the settings that linking reads.
func (s *summary) libraryFiles(r graph.Reader) []graph.File {
	places := map[packageKey]bool{} // folders and files, by ecosystem
	for _, p := range s.Packages {
		places[packageKey{p.Ecosystem, p.Dir}] = p.Ecosystem != manifest.Python
		for _, module := range p.Modules {
			places[packageKey{p.Ecosystem, module.Path}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(r.Files()), func(f graph.File) bool {
		place := packageKey{graph.Family(f.Language), f.Path}
		for !places[place] && place.name != "." {
			place.name = query.DirOf(place.name)
		}
		return !places[place] && f.Flags&graph.Config == 0 || query.IsTest(f) || isCopied(f.Path) || query.UnderFolder(f.Path, "testdata")
	})
}
