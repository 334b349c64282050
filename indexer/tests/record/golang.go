package record

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"

	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/internal/home"
	"mars/internal/lazy"
)

// goPlan tells collectors/gotest.sh how to run each Go test file in a process of its own, and reads what those runs leave.
// With its own process, a file runs every init function and fills every cache that it needs.
type goPlan struct {
	root    string
	modules map[string][]string // folders by module path
	files   []goTestFile        // a file's position is its number in the plan
}

type goTestFile struct {
	path   string
	spawns bool
}

var goTestName = lazy.Regexp(`^(Test|Example|Fuzz)`)

// newGoPlan writes a plan for each package below folder.
func newGoPlan(r graph.Reader, root, folder string) (*goPlan, error) {
	p := &goPlan{root: root, modules: map[string][]string{}}
	packages := map[string]bool{}
	for _, file := range r.Files() {
		if strings.HasSuffix(file.Path, "_test.go") {
			packages[path.Dir(file.Path)] = true
		} else if path.Base(file.Path) == "go.mod" {
			text, err := r.Source(file.ID)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file.Path, err)
			}
			if module := modfile.ModulePath(text); module != "" {
				p.modules[module] = append(p.modules[module], path.Dir(file.Path))
			}
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(packages)) {
		// A package with no plan runs as usual, and is not recorded.
		if plan := p.planPackage(dir); plan != nil {
			if err := home.WriteFile(filepath.Join(folder, dir, ".plan"), plan); err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}

// planPackage reads the test files from the disk, since one that the graph leaves out must run too.
func (p *goPlan) planPackage(dir string) (plan []byte) {
	entries, err := os.ReadDir(filepath.Join(p.root, dir))
	if err != nil {
		return nil
	}
	first, spawns := len(p.files), false
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(p.root, dir, entry.Name()), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil
		}
		importsExec := slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"os/exec"` })
		var names []string
		for _, declaration := range file.Decls {
			if f, ok := declaration.(*ast.FuncDecl); ok && f.Recv == nil && f.Name.Name == "TestMain" {
				spawns = spawns || importsExec // the log of opened files starts after TestMain's set-up
			} else if ok && f.Recv == nil && goTestName().MatchString(f.Name.Name) {
				names = append(names, f.Name.Name)
			}
		}
		if len(names) > 0 {
			plan = fmt.Appendf(plan, "%d ^(%s)$\n", len(p.files), strings.Join(names, "|"))
			p.files = append(p.files, goTestFile{path: path.Join(dir, entry.Name()), spawns: importsExec})
		}
	}
	for i := first; i < len(p.files); i++ {
		p.files[i].spawns = p.files[i].spawns || spawns
	}
	return plan
}

// options covers every module of the repo, since a test may run a neighbouring module's code through go.work or replace.
func (p *goPlan) options(script string) []string {
	var patterns []string
	for _, module := range slices.Sorted(maps.Keys(p.modules)) {
		patterns = append(patterns, module+"/...")
	}
	return []string{"-count=1", "-cover", "-coverpkg=" + strings.Join(patterns, ","), `-exec=sh "` + script + `"`}
}

// addTo adds the profiles and logs in a folder to a trace.
func (p *goPlan) addTo(t *trace, folder *os.Root) error {
	for number, file := range p.files {
		test := testNode(file.path)
		err := eachLine(folder, strconv.Itoa(number)+".cover", func(block string) { p.addBlock(t, test, block) })
		if errors.Is(err, fs.ErrNotExist) {
			continue // it did not run, or it crashed
		} else if err != nil {
			return err
		}
		t.link(test, codeNode(file.path, 0))
		if file.spawns {
			t.link(test, unseenNode)
		}
		dir := filepath.Join(p.root, path.Dir(file.path))
		err = eachLine(folder, strconv.Itoa(number)+".log", func(entry string) {
			action, name, _ := strings.Cut(entry, " ")
			switch {
			case entry == "getenv PATH" || entry == "open "+os.DevNull: // what starting a program leaves in the log
				t.link(test, unseenNode)
			case action == "chdir":
				dir = name
			case action == "open" || action == "stat":
				if !filepath.IsAbs(name) {
					name = filepath.Join(dir, name)
				}
				if real, err := filepath.EvalSymlinks(name); err == nil && strings.HasPrefix(real, p.root+"/") {
					t.link(test, openNode(real[len(p.root)+1:]))
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// addBlock reads a line of a coverage profile, such as "example.com/shop/cart.go:12.2,14.9 2 1".
func (p *goPlan) addBlock(t *trace, test node, block string) {
	colon := strings.LastIndexByte(block, ':')
	number, _, _ := strings.Cut(block[colon+1:], ".")
	line, err := strconv.Atoi(number)
	if err != nil || colon < 0 {
		return
	}
	name := block[:colon]
	for module := path.Dir(name); module != "." && module != "/"; module = path.Dir(module) {
		for _, dir := range p.modules[module] {
			t.link(test, codeNode(path.Join(dir, name[len(module):]), line))
		}
	}
}

var quotedFileName = lazy.Regexp("[\"`/]([\\w*.-]+\\.\\w+)[\"`]")

// readBeforeGoTests returns patterns of the files that a Go file embeds, or names in code that runs before the log starts.
func readBeforeGoTests(file string, functions []function, lines []string) (patterns []string) {
	runsLater := make([]bool, len(lines)+1)
	for _, f := range functions {
		for line := f.first; line <= f.last && f.name != "init" && f.name != "TestMain"; line++ {
			runsLater[line] = true
		}
	}
	for i, line := range lines {
		if embedded, ok := strings.CutPrefix(strings.TrimSpace(line), "//go:embed "); ok {
			for pattern := range strings.FieldsSeq(embedded) {
				pattern = path.Join(query.DirOf(file), strings.TrimPrefix(strings.Trim(pattern, "\"`"), "all:"))
				patterns = append(patterns, pattern, pattern+"/**")
			}
		} else if !runsLater[i+1] && strings.ContainsAny(line, "\"`") {
			for _, match := range quotedFileName().FindAllStringSubmatch(line, -1) {
				patterns = append(patterns, "**/"+match[1])
			}
		}
	}
	return patterns
}
