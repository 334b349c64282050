package query

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"mars/indexer/graph"
)

// MaxBudgetTokens is the largest budget of a map or a context block.
const MaxBudgetTokens = 100_000

const (
	defaultBudgetTokens = 1500
	symbolsPerFile      = 6
	maxFolders          = 12
	maxOutlineSignature = 100
	// frameBytes is kept back from a budget for the lines that say what was left out.
	frameBytes = 60
)

// MapRequest asks for an outline of the repo.
type MapRequest struct {
	Focus        string // a file, a folder, a name or plain words
	BudgetTokens int
}

// MapFile is a file and its most important symbols, in the order of the source.
type MapFile struct {
	Path    string         `json:"path"`
	Symbols []graph.Symbol `json:"symbols"`
	More    int            `json:"omitted_symbols,omitempty"`
}

// MapResult outlines a repo, the most central or relevant files first.
type MapResult struct {
	Answer
	Files   []MapFile `json:"files"`
	Outline string    `json:"outline"`
}

// Map outlines as much of the repo as fits a budget.
func Map(r graph.Reader, req MapRequest) (MapResult, error) {
	res := MapResult{Answer: newAnswer(r), Files: []MapFile{}}
	tokens, err := bounded("budget_tokens", req.BudgetTokens, defaultBudgetTokens, MaxBudgetTokens)
	if err != nil {
		return res, err
	}
	view := focusOn(r, strings.TrimSpace(req.Focus))
	if len(view.files) == 0 && req.Focus != "" {
		res.note("Nothing matches the focus, so this is the whole repo.")
		view = focusOn(r, "")
	}
	room := int(float64(tokens)*bytesPerToken) - len(res.Text()) - frameBytes
	outline := &page{}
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
	res.omit("files", len(view.files)-len(res.Files))
	res.Outline = outline.String()
	return res, nil
}

// Text is the result as a model reads it.
func (res MapResult) Text() string {
	p := res.open("Map")
	p.WriteString(res.Outline)
	p.more(res.Omitted["files"], "files: set focus or raise budget_tokens")
	return p.String()
}

// mapView is the files that a map covers, in order.
type mapView struct {
	folder  string // what is summarised; "" for nothing
	files   []graph.File
	ranking *ranking // set when the focus is words
}

func focusOn(r graph.Reader, focus string) mapView {
	folder, _ := repoPath(r, focus)
	if f, ok := r.FileByPath(folder); ok {
		return mapView{files: []graph.File{f}}
	}
	if files := filesWithin(r, folder); len(files) > 0 || focus == "" {
		return mapView{folder: folder, files: byCentrality(r, files)}
	}
	view := mapView{ranking: newRanking(r, focus, filter{})}
	ranked, _ := view.ranking.rankedFiles(len(r.Files()))
	for _, f := range ranked {
		view.files = append(view.files, r.File(f.id.File))
	}
	return view
}

// relevance scores the symbols of a file that match the focus.
func (v mapView) relevance(f graph.File) map[graph.ID]float64 {
	if v.ranking == nil {
		return nil
	}
	scores := map[graph.ID]float64{}
	for i, s := range v.ranking.scoreSymbols(f) {
		scores[s.id] = 1 / float64(1+i)
	}
	return scores
}

// byCentrality orders files by the weight of the files that use them and, less, by how many they use:
// a repo is understood from its shared core and from the files that tie it together.
func byCentrality(r graph.Reader, files []graph.File) []graph.File {
	score := make(map[graph.FileID]float64, len(files))
	for _, f := range files {
		if !isCode(f) || fileWeight(f) < 1 {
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
		weight := fileWeight(f)
		score[f.ID] = (score[f.ID] + math.Log2(float64(1+f.Symbols))) * weight * weight * weight
	}
	files = slices.DeleteFunc(slices.Clone(files), func(f graph.File) bool { return f.Flags&graph.Config != 0 })
	slices.SortStableFunc(files, func(a, b graph.File) int { return cmp.Compare(score[b.ID], score[a.ID]) })
	return files
}

// fitFile outlines a file with up to most symbols, fewer if room requires.
func fitFile(r graph.Reader, f graph.File, relevance map[graph.ID]float64, most, room int) (MapFile, bool) {
	all := r.Symbols(f.ID)
	var symbols []graph.Symbol
	weight := map[graph.ID]float64{}
	for _, s := range all[1:] {
		if s.Kind == graph.KindField || isCallable(all[s.Parent]) {
			continue
		}
		symbols = append(symbols, s)
		weight[s.ID] = kindWeight(s.Kind) * math.Sqrt(float64(1+r.Uses(s.ID))) * math.Log2(float64(16+s.EndLine-s.StartLine))
		if s.Flags&graph.Exported != 0 {
			weight[s.ID] *= 2
		}
	}
	slices.SortStableFunc(symbols, func(a, b graph.Symbol) int {
		return cmp.Or(cmp.Compare(relevance[b.ID], relevance[a.ID]), cmp.Compare(weight[b.ID], weight[a.ID]))
	})
	for n := min(most, len(symbols)); ; n -= 1 + n/8 {
		entry := MapFile{Path: f.Path, Symbols: append([]graph.Symbol{}, symbols[:n]...), More: len(symbols) - n}
		slices.SortFunc(entry.Symbols, comparePlaces)
		if fits := len(entry.text()) <= room; fits || n <= 1 {
			return entry, fits
		}
	}
}

func (f MapFile) text() string {
	p := &page{}
	if f.More > 0 {
		p.line("%s (+%d more)", f.Path, f.More)
	} else {
		p.line("%s", f.Path)
	}
	for _, s := range f.Symbols {
		text := cmp.Or(s.Signature, s.Name)
		if s.Parent > 0 && isMember(&s) { // its signature does not say whose it is
			text = strings.Replace(" "+text, " "+s.Name, " "+hopAt(s).Name, 1)[1:]
		}
		p.line("  %d %s", s.NameLine, shorten(text, maxOutlineSignature))
	}
	return p.String()
}

// summarise counts the files below folder by the folder that they are in.
func summarise(r graph.Reader, folder string) string {
	if folder == "" {
		return ""
	}
	p := &page{}
	if totals := r.Totals(); folder == "." {
		p.line("%s, %s: %s", plural(totals.Files, "file"), plural(totals.Symbols, "symbol"), languageCounts(r))
	}
	counts := map[string]int{}
	for _, f := range filesWithin(r, folder) {
		if first, _, nested := strings.Cut(strings.TrimPrefix(f.Path, folder+"/"), "/"); nested {
			counts[path.Join(folder, first)+"/"]++
		}
	}
	if len(counts) > 0 {
		p.line("Folders: %s", listCounts(counts))
	}
	return p.String()
}

func languageCounts(r graph.Reader) string { return listCounts(r.Totals().Languages) }

// listCounts lists the largest counts, as "go 12, python 3".
func listCounts(counts map[string]int) string {
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], strings.Compare(a, b))
	})
	var parts []string
	for _, name := range names[:min(len(names), maxFolders)] {
		parts = append(parts, fmt.Sprintf("%s %d", name, counts[name]))
	}
	if len(names) > maxFolders {
		parts = append(parts, fmt.Sprintf("+%d more", len(names)-maxFolders))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
