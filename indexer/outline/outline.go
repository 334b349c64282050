// Package outline maps a repo within a budget of tokens, with the most central or relevant files first.
//
// A file is central if many files use it and, counting half as much, if it uses many. A focus narrows the map to a file or a folder or,
// if it is neither, ranks the files as a search for those words would. Files are then added in that order, each with the signatures
// of its most important symbols, until the next no longer fits.
package outline

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/indexer/search"
)

// MaxBudgetTokens is the largest budget of a map or a context block.
const MaxBudgetTokens = 100_000

const (
	DefaultBudgetTokens = 1500
	symbolsPerFile      = 6
	maxOutlineSignature = 100
	// FrameBytes is kept back from a budget for the lines that say what was left out.
	FrameBytes = 60
)

// Request asks for an outline of the repo.
type Request struct {
	Focus        string // a file, a folder, a name or plain words
	BudgetTokens int
}

// File is a file and its most important symbols, in the order of the source.
type File struct {
	Repo    string         `json:"repo,omitempty"` // set only in an answer about several repos
	Path    string         `json:"path"`
	Symbols []graph.Symbol `json:"symbols"`
	More    int            `json:"omitted_symbols,omitempty"`
}

// Result outlines a repo, the most central or relevant files first.
type Result struct {
	query.Answer
	Files   []File `json:"files"`
	Outline string `json:"outline"`
}

// Map outlines as much of the repo as fits a budget.
func Map(r graph.Reader, req Request) (Result, error) {
	res := Result{Answer: query.NewAnswer(r), Files: []File{}}
	tokens, err := query.Bounded("budget_tokens", req.BudgetTokens, DefaultBudgetTokens, MaxBudgetTokens)
	if err != nil {
		return res, err
	}
	view := focusOn(r, strings.TrimSpace(req.Focus))
	if view.ranking != nil && query.IsMistypedPath(r, req.Focus) {
		res.Note("%s It is taken as words.", query.NoSuchPath(r, req.Focus))
	}
	if len(view.files) == 0 && req.Focus != "" {
		res.Note("Nothing matches the focus, so this is the whole repo.")
		view = focusOn(r, "")
	}
	room := int(float64(tokens)*query.BytesPerToken) - len(res.Text()) - FrameBytes
	outline := &query.Page{}
	if summary := summarise(r, view.folder); len(summary) < room/3 {
		outline.WriteString(summary)
	}
	// With few files to show, each gets more of the room.
	perFile := max(symbolsPerFile, room/maxOutlineSignature*2/max(1, len(view.files)))
	for _, f := range view.files {
		entry, fits := fitFile(r, f, view.relevance(f), perFile, room-outline.Len())
		if !fits {
			break
		}
		res.Files = append(res.Files, entry)
		outline.WriteString(entry.text())
	}
	res.Omit("files", len(view.files)-len(res.Files))
	res.Outline = outline.String()
	return res, nil
}

// SetRepo says which repo the answer is about.
func (res *Result) SetRepo(name string) {
	for i, f := range res.Files {
		res.Files[i].Repo, res.Files[i].Symbols = name, query.WithRepo(name, f.Symbols)
	}
}

// Text is the result as a model reads it.
func (res Result) Text() string {
	p := res.Open("Map")
	p.WriteString(res.Outline)
	p.More(res.Omitted["files"], "files: set focus or raise budget_tokens")
	return p.String()
}

// mapView is the files that a map covers, in order.
type mapView struct {
	folder  string // what is summarised; "" for nothing
	files   []graph.File
	ranking *search.Ranking // set when the focus is words
}

func focusOn(r graph.Reader, focus string) mapView {
	folder, _ := query.RepoPath(r, focus)
	if f, ok := r.FileByPath(folder); ok {
		return mapView{files: []graph.File{f}}
	}
	if files := query.FilesWithin(r, folder); len(files) > 0 || focus == "" {
		return mapView{folder: folder, files: byCentrality(r, files)}
	}
	view := mapView{ranking: search.NewRanking(r, focus, search.Filter{})}
	ranked, _ := view.ranking.RankedFiles(len(r.Files()))
	for _, f := range ranked {
		view.files = append(view.files, r.File(f.ID.File))
	}
	return view
}

// relevance scores the symbols of a file that match the focus.
func (v mapView) relevance(f graph.File) map[graph.ID]float64 {
	if v.ranking == nil {
		return nil
	}
	scores := map[graph.ID]float64{}
	for i, s := range v.ranking.ScoreSymbols(f) {
		scores[s.ID] = 1 / float64(1+i)
	}
	return scores
}

// byCentrality orders files by the weight of the files that use them and, less, by how many they use:
// a repo is understood from its shared core and from the files that tie it together.
func byCentrality(r graph.Reader, files []graph.File) []graph.File {
	score := make(map[graph.FileID]float64, len(files))
	for _, f := range files {
		if !query.IsCode(f) || search.FileWeight(f) < 1 {
			continue
		}
		var pull float64
		for _, d := range r.Dependencies(f.ID) {
			tie := math.Log2(float64(d.Edges)) // a lone edge may be just the import of a whole package
			score[d.File] += tie
			pull += tie
		}
		score[f.ID] += pull / 2
	}
	for _, f := range files {
		weight := search.FileWeight(f)
		score[f.ID] = (score[f.ID] + math.Log2(float64(1+f.Symbols))) * weight * weight * weight
	}
	files = slices.DeleteFunc(slices.Clone(files), func(f graph.File) bool { return f.Flags&graph.Config != 0 })
	slices.SortStableFunc(files, func(a, b graph.File) int { return cmp.Compare(score[b.ID], score[a.ID]) })
	return files
}

// fitFile outlines a file with up to most symbols, fewer if room requires.
func fitFile(r graph.Reader, f graph.File, relevance map[graph.ID]float64, most, room int) (File, bool) {
	all := r.Symbols(f.ID)
	var symbols []graph.Symbol
	weight := map[graph.ID]float64{}
	for _, s := range all[1:] {
		if s.Kind == graph.KindField || query.IsCallable(all[s.Parent]) {
			continue
		}
		symbols = append(symbols, s)
		weight[s.ID] = search.KindWeight(s.Kind) * math.Sqrt(float64(1+r.Uses(s.ID))) * math.Log2(float64(16+s.EndLine-s.StartLine))
		if s.Flags&graph.Exported != 0 {
			weight[s.ID] *= 2
		}
	}
	slices.SortStableFunc(symbols, func(a, b graph.Symbol) int {
		return cmp.Or(cmp.Compare(relevance[b.ID], relevance[a.ID]), cmp.Compare(weight[b.ID], weight[a.ID]))
	})
	for n := min(most, len(symbols)); ; n -= 1 + n/8 {
		entry := File{Path: f.Path, Symbols: append([]graph.Symbol{}, symbols[:n]...), More: len(symbols) - n}
		slices.SortFunc(entry.Symbols, query.ComparePlaces)
		if fits := len(entry.text()) <= room; fits || n <= 1 {
			return entry, fits
		}
	}
}

func (f File) text() string {
	p := &query.Page{}
	if f.More > 0 {
		p.Line("%s (+%d more)", f.Path, f.More)
	} else {
		p.Line("%s", f.Path)
	}
	for _, s := range f.Symbols {
		text := cmp.Or(s.Signature, s.Name)
		if s.Parent > 0 && query.IsMember(&s) { // its signature does not say whose it is
			text = strings.Replace(" "+text, " "+s.Name, " "+query.ShortName(s), 1)[1:]
		}
		p.Line("  %d %s", s.NameLine, query.Shorten(text, maxOutlineSignature))
	}
	return p.String()
}

// summarise counts the files below folder by the folder that they are in.
func summarise(r graph.Reader, folder string) string {
	if folder == "" {
		return ""
	}
	p := &query.Page{}
	if totals := r.Totals(); folder == "." {
		p.Line("%s, %s: %s", query.Plural(totals.Files, "file"), query.Plural(totals.Symbols, "symbol"), query.LanguageCounts(r))
	}
	counts := map[string]int{}
	for _, f := range query.FilesWithin(r, folder) {
		if first, _, nested := strings.Cut(strings.TrimPrefix(f.Path, folder+"/"), "/"); nested {
			counts[path.Join(folder, first)+"/"]++
		}
	}
	if len(counts) > 0 {
		p.Line("Folders: %s", graph.CountsText(counts))
	}
	return p.String()
}
