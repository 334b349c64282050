package golang

import (
	"bytes"
	"context"
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"path"
	"slices"
	"strings"
	"sync"

	"mars/indexer/graph"
	"mars/indexer/lang"
)

// linker holds what one refresh has learnt. It reads without recording, and each
// file then depends on the narrower keys that stand for what it used.
type linker struct {
	start   sync.Once
	peek    func(key string) []graph.Export
	modules *modules
	cycles  cycles
	whole   world // in which packages have all their declarations

	locations  sync.Map // of imports
	folders    sync.Map // their skeletons
	stubbed    sync.Map // standard packages, by path
	owners     sync.Map // *types.Package to *checked
	interfaces sync.Map // by export key
}

// linkedFile is a file that is checked in full.
type linkedFile struct {
	*lang.File
	*source
	skeleton *skeleton
	text     []byte
}

// LinksWholeFolders implements lang.FolderLinker: each call reads the skeletons of the whole package.
func (l *linker) LinksWholeFolders() {}

func (l *linker) Link(ctx context.Context, files []*lang.File) error {
	l.start.Do(func() {
		l.peek, l.whole.linker = files[0].Peek, l
		l.modules = readModules(l.peek(modulesKey))
	})
	dir := path.Dir(files[0].Path)
	names, outlineBytes := map[string]string{}, 0
	for _, s := range l.skeletons(unit{dir: dir, tests: true}) {
		names[s.path], outlineBytes = s.name, outlineBytes+len(s.text)
	}
	for run := range runsOf(files, names, max(minRunBytes, 4*outlineBytes)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		full := map[string]*linkedFile{}
		for _, f := range run {
			full[f.Path] = &f
		}
		l.linkUnit(unit{dir: dir, name: names[run[0].Path], tests: true}, full, files[0].Few)
	}
	return nil
}

// minRunBytes is the source after which a package may be split, so that a huge one is never
// in memory whole. Each run reads the skeletons again, so it is some times their size too.
const minRunBytes = 2 << 20

// runsOf yields the files that are checked together: those of one package, up to a size. It reads each only when its run is due.
func runsOf(files []*lang.File, packageOf map[string]string, limit int) iter.Seq[[]linkedFile] {
	files = slices.Clone(files)
	slices.SortStableFunc(files, func(a, b *lang.File) int { return strings.Compare(packageOf[a.Path], packageOf[b.Path]) })
	return func(yield func([]linkedFile) bool) {
		var run []linkedFile
		size := 0
		for _, f := range files {
			if len(run) > 0 && (size >= limit || packageOf[f.Path] != packageOf[run[0].Path]) {
				if !yield(run) {
					return
				}
				run, size = nil, 0
			}
			switch file := (linkedFile{File: f, text: f.Source()}); {
			case file.text == nil || f.Flags&graph.Config != 0:
			case f.Flags&graph.Broken == 0:
				run, size = append(run, file), size+len(file.text)
			// A broken file's skeleton may lack declarations that its syntax has, so the
			// others must never meet it in full: they do not when it is unchanged.
			case !yield([]linkedFile{file}):
				return
			}
		}
		if len(run) > 0 {
			yield(run)
		}
	}
}

func (l *linker) linkUnit(u unit, full map[string]*linkedFile, narrow bool) {
	var reading sync.WaitGroup
	defer reading.Wait()
	if narrow { // another core is idle, and the search for cycles reads every skeleton that will be needed
		reading.Go(func() { l.cycles.of(l, u) })
	}
	parsed, imports := parseUnit(l.skeletons(u), full), &l.whole
	if narrow {
		n := l.newNarrower()
		for _, file := range parsed.files {
			n.wantNamesIn(u, file.syntax, false)
		}
		imports = n.world()
	}
	info := &types.Info{}
	pkg := imports.check(u, parsed, info)
	claims := l.peek(packageKey(u.dir))
	disputed := slices.ContainsFunc(claims, func(e graph.Export) bool { return !bytes.Equal(e.Value, claims[0].Value) })
	cyclic := l.cycles.of(l, u).cyclic
	for _, f := range full {
		f.Entangled = cyclic && !isTestFile(f.Path) || disputed && f.skeleton.importable(f.Path)
		w := &walker{
			linker: l, linkedFile: f, world: imports, pkg: pkg, uses: info.Uses,
			names: map[[2]string]lang.KeyHash{}, standard: map[token.Pos]bool{}, escaped: map[escape]bool{},
		}
		w.file()
	}
}

// fileImport is one import of the file that is being walked.
type fileImport struct {
	importSpec
	*location
	used []string // the files of the package whose symbols it uses
}

// walker turns one checked file into links and dependencies.
type walker struct {
	*linker
	*linkedFile
	world   *world
	pkg     *checked
	uses    map[*ast.Ident]types.Object
	imports []*fileImport
	guesses bool // where some import leads, and so whatever it finds in another folder

	from     int32          // the symbol that is being walked
	results  *ast.FieldList // of the innermost function
	inBody   bool
	mentions []lang.KeyHash // what the current declaration reads outside bodies

	names    map[[2]string]lang.KeyHash // the name keys depended on, by folder and name
	standard map[token.Pos]bool         // the local variables that hold values of the standard library
	escaped  map[escape]bool
}

func (w *walker) file() {
	for _, spec := range importSpecs(w.syntax) {
		imported := &fileImport{importSpec: spec, location: w.locate(w.pkg.unit, spec.path)}
		w.imports, w.guesses = append(w.imports, imported), w.guesses || imported.guessed
		for _, key := range imported.read {
			w.Depend(key)
		}
	}
	for _, decl := range w.syntax.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			w.function(decl)
		case *ast.GenDecl:
			w.group(decl)
		}
	}
	for _, imported := range w.imports {
		w.linkImport(imported)
	}
}

// enter makes the symbol that a name declares the source of links; a blank name leaves that to the file.
func (w *walker) enter(name *ast.Ident) {
	w.from = 0
	if t := w.pkg.at(name.Pos()); t != nil {
		w.from = t.index
	}
}

func (w *walker) function(decl *ast.FuncDecl) {
	w.enter(decl.Name)
	owner := decl.Name.Name
	if decl.Recv != nil {
		owner = receiverName(decl)
		w.walk(decl.Recv)
	}
	w.functionBody(decl.Type, decl.Body)
	w.derive(&ast.Ident{Name: owner})
}

func (w *walker) group(decl *ast.GenDecl) {
	var constants []*ast.Ident
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			w.typeSpec(spec)
		case *ast.ValueSpec:
			w.enter(spec.Names[0])
			w.valueSpec(spec, true)
			if decl.Tok == token.CONST {
				constants = append(constants, spec.Names...)
			} else {
				w.derive(spec.Names...)
			}
		}
	}
	w.derive(constants...)
}

func (w *walker) typeSpec(spec *ast.TypeSpec) {
	w.enter(spec.Name)
	self := w.from
	if spec.TypeParams != nil {
		w.walk(spec.TypeParams)
	}
	switch t := spec.Type.(type) {
	case *ast.StructType:
		w.members(t.Fields, self, false)
	case *ast.InterfaceType:
		w.members(t.Methods, self, true)
	default:
		w.walk(t)
	}
	w.derive(spec.Name)
	if aliased := aliasedName(spec); aliased != nil {
		w.Derive(w.nameHash(w.pkg.dir, aliased.Name), []lang.KeyHash{w.nameHash(w.pkg.dir, spec.Name.Name)})
	}
	if w.from = self; self != 0 {
		w.implementations(spec)
	}
}

// members credits the types of fields to their struct, and those of an interface's methods to each method.
func (w *walker) members(list *ast.FieldList, self int32, areMethods bool) {
	for _, member := range list.List {
		w.from = self
		if len(member.Names) == 0 {
			w.use(member.Type, graph.Extends)
			continue
		}
		if areMethods {
			w.enter(member.Names[0])
		}
		w.walk(member.Type)
	}
}

// derive records that names mean whatever was mentioned since the last call.
func (w *walker) derive(names ...*ast.Ident) {
	slices.Sort(w.mentions)
	from := slices.Clone(slices.Compact(w.mentions))
	if w.mentions = w.mentions[:0]; len(from) == 0 {
		return
	}
	if len(from) > 2 && len(names) > 2 { // one key in between keeps a large group linear
		group := lang.HashKey(nameKey(w.Path, names[0].Name))
		w.Derive(group, from)
		from = []lang.KeyHash{group}
	}
	for _, name := range names {
		w.Derive(lang.HashKey(nameKey(w.pkg.dir, name.Name)), from)
	}
}

// nameHash returns the key of a package-level name, and depends on it.
func (w *walker) nameHash(dir, name string) lang.KeyHash {
	key, ok := w.names[[2]string{dir, name}]
	if !ok {
		key = lang.HashKey(nameKey(dir, name))
		w.names[[2]string{dir, name}] = key
		w.Depend(key)
	}
	return key
}

func (w *walker) mention(keys ...lang.KeyHash) {
	if !w.inBody {
		w.mentions = append(w.mentions, keys...)
	}
}

// linkImport links an import to the files whose symbols it uses and those that
// initialise the package. An edge to every file would outnumber all other edges.
func (w *walker) linkImport(imported *fileImport) {
	link := lang.Link{Line: w.line(imported.node.Pos()), Type: graph.Imports, Confidence: graph.Exact}
	if imported.dir == "" {
		if link.Name = path.Base(imported.path); imported.ours {
			w.Add(link)
		}
		return
	}
	if imported.guessed {
		link.Confidence = graph.Candidate
	}
	files := imported.used
	for _, e := range w.Lookup(initKey(imported.dir)) {
		files = append(files, e.Path)
	}
	if len(files) == 0 {
		files = append(files, w.Lookup(packageKey(imported.dir))[0].Path)
	}
	for _, file := range files {
		link.To.Path = file
		w.Add(link)
	}
}
