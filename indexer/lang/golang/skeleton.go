package golang

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"sort"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"mars/indexer/pack"
)

// skeleton is Go source that gives the same package-level types as a file, and little more.
type skeleton struct {
	path    string // set when it is read back
	name    string
	build   buildRule
	imports []string // those that the text needs
	text    []byte
	header  int // the length of the package clause and the imports, which start the text
	owners  ownerIndex
}

func (s *skeleton) importable(file string) bool {
	return !isTestFile(file) && !s.build.ignored && s.name != "main" && s.name != "_"
}

func (s *skeleton) encode() []byte {
	w := make(pack.Writer, 0, len(s.text)+len(s.owners)+256)
	w.Text(s.name)
	s.build.encode(&w)
	w.Int(len(s.imports))
	for _, path := range s.imports {
		w.Text(path)
	}
	w.Bytes(s.text)
	w.Int(s.header)
	w.Bytes(s.owners)
	return w
}

func decodeSkeleton(path string, value []byte) *skeleton {
	r := pack.NewReader(value)
	s := &skeleton{path: path, name: r.Text(), build: decodeBuildRule(r)}
	for range r.Count() {
		s.imports = append(s.imports, r.Text())
	}
	s.text, s.header, s.owners = r.Bytes(), r.Int(), r.Bytes()
	return s
}

// cut replaces a range of the source.
type cut struct {
	start, end int
	with       string
}

type skeletonWriter struct {
	*source
	header  pack.Writer // what, besides its text and imports, gives a declaration its meaning
	specs   []importSpec
	needed  []bool // by position in specs
	body    []byte
	owners  []ownerEntry
	hashes  map[ast.Node][]byte
	cuts    []cut    // of the current declaration
	selects []string // the names that it qualifies others with
}

// skeletonOf returns a file's skeleton, and a hash of the meaning of each function and spec.
func skeletonOf(src *source) (*skeleton, map[ast.Node][]byte) {
	s := &skeleton{name: src.syntax.Name.Name, build: buildRuleOf(src)}
	w := &skeletonWriter{source: src, specs: importSpecs(src.syntax), hashes: map[ast.Node][]byte{}}
	w.needed = make([]bool, len(w.specs))
	w.header.Text(s.name)
	s.build.encode(&w.header)
	for _, decl := range src.syntax.Decls {
		w.declaration(decl)
	}
	s.text = []byte("package " + s.name + "\n")
	for i, spec := range w.specs {
		if w.needed[i] {
			s.imports = append(s.imports, spec.path)
			s.text = append(s.text, "import "+spec.alias+" "+strconv.Quote(spec.path)+"\n"...)
		}
	}
	s.header, s.owners = len(s.text), newOwnerIndex(w.owners)
	s.text = append(s.text, w.body...)
	return s, w.hashes
}

func (w *skeletonWriter) declaration(decl ast.Decl) {
	start := len(w.body)
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		if decl.Recv != nil {
			w.trim(decl.Recv)
			w.blankNames(decl.Recv)
		}
		w.trim(decl.Type)
		w.hashes[decl] = w.write("", decl.Pos(), decl.Type.End())
		w.own(ownersOf(decl)[0], start)
	case *ast.GenDecl:
		if decl.Tok == token.CONST { // iota and repetition tie a group together
			w.trim(decl)
			hash := w.write("", decl.Pos(), decl.End())
			for _, spec := range decl.Specs {
				w.hashes[spec] = hash
				w.ownSpec(spec, start)
			}
		} else if decl.Tok != token.IMPORT {
			for _, spec := range decl.Specs {
				typed := ast.Node(spec)
				if value, ok := spec.(*ast.ValueSpec); ok && value.Type != nil {
					typed = value.Type
				}
				w.trim(typed)
				start = len(w.body)
				w.hashes[spec] = w.write(decl.Tok.String()+" ", spec.Pos(), typed.End())
				w.ownSpec(spec, start)
			}
		}
	}
}

// own notes that what was written from an offset on gives a name, or adds to it.
func (w *skeletonWriter) own(name string, start int) {
	w.owners = append(w.owners, ownerEntry{ownerHash(name), span{uint32(start), uint32(len(w.body))}})
}

func (w *skeletonWriter) ownSpec(spec ast.Spec, start int) {
	for _, name := range namesOf(spec) {
		w.own(name.Name, start)
	}
	if aliased := aliasedName(spec); aliased != nil {
		w.own(aliased.Name, start)
	}
}

// trim notes the parts of a node that cannot affect its type, and its qualifiers.
func (w *skeletonWriter) trim(node ast.Node) {
	ast.Inspect(node, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			if qualifier, ok := n.X.(*ast.Ident); ok && !slices.Contains(w.selects, qualifier.Name) {
				w.selects = append(w.selects, qualifier.Name)
			}
		case *ast.FuncType:
			w.blankNames(n.Params)
			w.blankNames(n.Results)
		case *ast.FuncLit:
			w.trim(n.Type)
			w.replace(n.Body.Pos(), n.Body.End(), "{}")
			return false
		case *ast.CompositeLit:
			return !w.emptyLiteral(n)
		}
		return true
	})
}

// blankNames spares the checker a scope of names for each signature, and the importers of a function a link when one is renamed.
func (w *skeletonWriter) blankNames(parameters *ast.FieldList) {
	for i := 0; parameters != nil && i < len(parameters.List); i++ {
		for _, name := range parameters.List[i].Names {
			w.replace(name.Pos(), name.End(), "_")
		}
	}
}

// emptyLiteral drops a literal's elements, unless its length depends on their keys.
func (w *skeletonWriter) emptyLiteral(literal *ast.CompositeLit) bool {
	if array := countedArray(literal); array != nil {
		w.replace(array.Len.Pos(), array.Len.End(), strconv.Itoa(len(literal.Elts)))
	} else if openArray(literal) != nil {
		return false
	}
	if literal.Type != nil {
		w.trim(literal.Type)
	}
	w.replace(literal.Lbrace, literal.End(), "{}")
	return true
}

func (w *skeletonWriter) replace(from, to token.Pos, with string) {
	w.cuts = append(w.cuts, cut{w.tokens.Offset(from), w.tokens.Offset(to), with})
}

// cutComments notes the comments in a range. Their ends are sought in the text,
// because the parser drops carriage returns from them.
func (w *skeletonWriter) cutComments(from, to token.Pos) {
	groups := w.syntax.Comments
	for _, group := range groups[sort.Search(len(groups), func(i int) bool { return groups[i].Pos() >= from }):] {
		if group.Pos() >= to {
			return
		}
		for _, comment := range group.List {
			start := w.tokens.Offset(comment.Pos())
			if length := bytes.IndexByte(w.text[start:], '\n'); comment.Text[1] == '/' && length > 0 {
				w.cuts = append(w.cuts, cut{start: start, end: start + length})
			}
		}
	}
}

// write appends a range less its cuts, and returns the hash of its meaning.
func (w *skeletonWriter) write(keyword string, from, to token.Pos) []byte {
	w.cutComments(from, to)
	slices.SortFunc(w.cuts, func(a, b cut) int { return cmp.Compare(a.start, b.start) })
	mark := len(w.body)
	w.body = append(w.body, keyword...)
	at, end := w.tokens.Offset(from), w.tokens.Offset(to)
	for _, c := range w.cuts {
		if c.start >= at && c.end <= end && c.start <= c.end {
			w.body, at = append(append(w.body, w.text[at:c.start]...), c.with...), c.end
		}
	}
	w.body = append(append(w.body, w.text[at:max(at, end)]...), '\n')
	if w.broken && !parses(w.body[mark:]) {
		w.body = w.body[:mark] // or it could take its neighbours with it
	}
	var hash xxhash.Digest
	hash.Reset()
	_, _ = hash.Write(w.header)
	_, _ = hash.Write(w.body[mark:])
	for i, spec := range w.specs {
		if spec.mayGive(w.selects, w.specs) {
			w.needed[i] = true
			_, _ = hash.WriteString(spec.alias + " " + spec.path)
		}
	}
	w.cuts, w.selects = w.cuts[:0], w.selects[:0]
	return binary.LittleEndian.AppendUint64(nil, hash.Sum64())
}

func parses(declaration []byte) bool {
	_, err := parser.ParseFile(token.NewFileSet(), "", append([]byte(chunkPrefix), declaration...), parser.SkipObjectResolution)
	return err == nil
}
