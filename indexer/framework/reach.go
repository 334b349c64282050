package framework

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/project"
)

// A Reach says what a line of C#, Ruby or PHP may run besides what it names. No import leads to the code of these
// languages, so it is these notes, and the rules in loadingUses, that keep test selection safe.
type Reach string

// The reaches. Each is also the name under which a reason shows it.
const (
	// AnyCode is the door of a framework or a container, or code that is computed.
	AnyCode Reach = "a way into the whole application"
	// AnyClass is a class whose name is computed, or a search among all classes.
	AnyClass Reach = "a class that is found by reflection"
	// AnyFile is the top level of a file whose path is computed.
	AnyFile Reach = "a file whose path is computed"
	// NativeCode is any C, C++ or Rust.
	NativeCode Reach = "a call of native code"
	// Startup says that the symbol itself runs before any test.
	Startup Reach = "what every test loads"
	// TestBase is the base class of a test. If it is not the repo's, it is an unknown framework's, and counts as AnyCode.
	TestBase Reach = "the base class of a test"

	someMethods Reach = "a method whose name is computed"
)

// AnyName stands, in a pattern for NoteMethods, for the part of a name that is computed.
const AnyName = "*"

type reachNote struct {
	site
	Reach   Reach
	Pattern string `json:",omitempty"`
}

// Note records the reach of a line, which lies in a symbol.
func Note(facts *lang.Facts, reach Reach, symbol int32, line int) {
	noteReach(facts, reachNote{site{symbol, line}, reach, ""})
}

// NoteMethods records that a line may call any method whose name fits a pattern, if that method's class is in use.
func NoteMethods(facts *lang.Facts, symbol int32, line int, pattern string) {
	noteReach(facts, reachNote{site{symbol, line}, someMethods, pattern})
}

func noteReach(facts *lang.Facts, note reachNote) {
	value, _ := json.Marshal(note) // it holds only strings and numbers
	facts.Export(reachesKey, value)
}

// fitsName goes by what precedes the first computed part and what follows the last. PHP ignores case.
func fitsName(pattern, name string) bool {
	parts := strings.Split(strings.ToLower(pattern), AnyName)
	if name = strings.ToLower(name); len(parts) == 1 {
		return name == parts[0]
	}
	return strings.HasPrefix(name, parts[0]) && strings.HasSuffix(name, parts[len(parts)-1])
}

// A reachGroup is the sites of one language that have the same reach.
type reachGroup struct {
	reach           Reach
	family, pattern string
	sites           []Use
}

func (g *Graph) loadReaches() []*reachGroup {
	var groups []*reachGroup
	byKey := map[[3]string]*reachGroup{}
	for _, p := range load[reachNote](g.Reader, reachesKey) {
		at, reach := p.note.in(p.file), p.note.Reach
		if reach == TestBase {
			if reach = AnyCode; g.inheritsFromRepo(at, p.note.Line) {
				continue
			}
		}
		key := [3]string{string(reach), p.file.Language, p.note.Pattern}
		if byKey[key] == nil {
			byKey[key] = &reachGroup{reach: reach, family: p.file.Language, pattern: p.note.Pattern}
			groups = append(groups, byKey[key])
		}
		byKey[key].sites = append(byKey[key].sites, Use{By: Place{ID: at}, Line: p.note.Line})
	}
	return groups
}

// inheritsFromRepo reports whether the base on a line is a class of the repo.
func (g *Graph) inheritsFromRepo(class graph.ID, line int) bool {
	return slices.ContainsFunc(g.Written(class), func(e graph.Edge) bool {
		return e.Type == graph.Extends && e.Confidence != graph.Weak && e.Line == line
	})
}

// UsesOfAbsent is HiddenUses for a symbol that was deleted, and was not a test's.
func (g *Graph) UsesOfAbsent(s *graph.Symbol) []Use {
	uses := g.reachingSites(s, nil)
	if file := (graph.File{Path: s.Path, Language: s.Language}); s.Kind == graph.KindFile {
		uses = append(uses, g.loadingUses(file)...)
	}
	return uses
}

// reachUses lists the ways to a symbol that follow from the notes of all files, and from how its language loads code.
func (g *Graph) reachUses(s *graph.Symbol, file graph.File) (uses []Use) {
	for _, group := range g.reaches() {
		if group.reach == Startup && slices.ContainsFunc(group.sites, func(u Use) bool { return u.By.ID == s.ID }) {
			uses = by(g.startingTests(file))
		}
	}
	if s.ID.Index == 0 && (file.Language == "php" || file.Language == "csharp") { // a file loads with what it declares
		for _, declared := range g.Reader.Symbols(file.ID)[1:] {
			if declared.Parent == 0 {
				uses = append(uses, Use{By: Place{ID: declared.ID}})
			}
		}
	}
	if file.Flags&graph.TestFile != 0 {
		return uses
	}
	if file.Flags&graph.Broken != 0 && slices.Contains([]string{"csharp", "ruby", "php"}, file.Language) {
		uses = append(uses, by(g.languageTests(file.Language, "a file with syntax errors, whose users may not be known"))...)
	}
	if s.ID.Index == 0 {
		uses = append(uses, g.loadingUses(file)...)
	}
	var class *Place
	if s.Kind == graph.KindMethod && s.Parent != 0 {
		class = &Place{ID: graph.ID{File: file.ID, Index: s.Parent}}
	}
	return append(uses, g.reachingSites(s, class)...)
}

// reachingSites lists the groups of sites that may run a symbol. class is the one that a method needs, if that is known.
func (g *Graph) reachingSites(s *graph.Symbol, class *Place) (uses []Use) {
	family := graph.Family(s.Language)
	for _, group := range g.reaches() {
		var use Use
		switch reach := group.reach; {
		case reach == NativeCode && (family == "c" || family == "rust"):
		case group.family != family:
			continue
		case reach == AnyCode, reach == AnyFile && s.Kind == graph.KindFile:
		case reach == AnyClass && isType(s) && !strings.HasSuffix(s.Name, "TestCase"): // only a runner makes one of those
		case reach == someMethods && isCallable(s) && fitsName(group.pattern, s.Name):
			use.If = class
		default:
			continue
		}
		use.By.Group = g.groupIn(group.pattern, group.family, string(group.reach), func() []Use { return group.sites })
		uses = append(uses, use)
	}
	return uses
}

// loadingUses covers the files that load with nothing to name them.
//
// Ruby loads files by a computed path, through Bundler and through Zeitwerk, and loading one runs it. So every file but a
// script counts as loaded. PHP loads a file for a class that is asked for, or because a manifest lists it.
func (g *Graph) loadingUses(file graph.File) []Use {
	var byProject, byAll bool
	switch file.Language {
	case "ruby":
		folder, _, _ := strings.Cut(strings.TrimPrefix(file.Path, g.Projects.Of(file.Path)+"/"), "/")
		byProject = servesTests(file) || slices.Contains(applicationFolders, folder)
		byAll = !slices.Contains(scriptFolders, folder)
	case "php":
		byProject, byAll = isPestSetup(file.Path), g.isListed(file.Path)
	}
	switch {
	case byProject:
		return by(g.projectTests(file, string(Startup)))
	case byAll:
		return by(g.languageTests(file.Language, string(Startup)))
	}
	return nil
}

// startingTests is the group of the tests before which a file's Startup code runs. That of a C# test project runs only there.
func (g *Graph) startingTests(file graph.File) *Group {
	if !servesTests(file) {
		return g.languageTests(file.Language, string(Startup))
	}
	return g.groupIn(file.Path, file.Language, string(Startup), func() []Use {
		dir := "."
		for _, f := range g.Files() {
			if holder := path.Dir(f.Path); path.Ext(f.Path) == ".csproj" && project.Holds(holder, file.Path) && project.Holds(dir, holder) {
				dir = holder
			}
		}
		return g.tests(func(f graph.File) bool { return f.Language == file.Language && project.Holds(dir, f.Path) })
	})
}

func (g *Graph) languageTests(language, name string) *Group {
	return g.groupIn("", language, name, func() []Use {
		return g.tests(func(f graph.File) bool { return f.Language == language })
	})
}

// The folders of a Ruby project whose files no other project loads, and those whose files nothing loads unless it names them.
var (
	applicationFolders = strings.Fields("app config db")
	scriptFolders      = strings.Fields("bin exe script scripts example examples samples bench benchmark benchmarks performance")
)

// isPestSetup reports whether Pest loads a file before its tests.
func isPestSetup(file string) bool {
	names := []string{"Pest", "Helpers", "Expectations", "Datasets"}
	return inFolder(file, "tests") && (slices.Contains(names, strings.TrimSuffix(path.Base(file), ".php")) || inFolder(file, names...))
}

// isListed reports whether the settings of Composer or PHPUnit, in a folder above a file, hold its path.
func (g *Graph) isListed(file string) bool {
	for dir := file; dir != "."; {
		dir = path.Dir(dir)
		settings, known := g.phpSettings[dir]
		if !known {
			for _, name := range []string{"composer.json", "phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"} {
				settings += strings.ReplaceAll(string(g.readManifest(path.Join(dir, name))), `\/`, "/")
			}
			g.phpSettings[dir] = settings
		}
		if strings.Contains(settings, strings.TrimPrefix(file, dir+"/")+`"`) {
			return true
		}
	}
	return false
}
