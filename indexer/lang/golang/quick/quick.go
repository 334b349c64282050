// Package quick parses sound Go into the tree that go/parser gives, several times as fast.
//
// The indexer parses every file twice and its skeleton once more, which with go/parser is a fifth of a cold index.
// This parser is quicker because it words no errors, takes names from the source without copying them, and allocates
// the commonest nodes in batches. At a syntax error, or at syntax that is too rare to be worth knowing, it gives up,
// and the caller turns to go/parser. So new syntax costs only time until it is added here.
//
// The tree lacks what the indexer never reads: objects, GoVersion, and the Comment at the end of a field's or a spec's line.
package quick

import (
	"go/ast"
	"go/token"
	"strings"
	"unsafe"
)

// Parse adds a file to a set and returns its tree, or else returns nil and leaves the set alone.
// src must be valid UTF-8, and must not change while the tree or any name from it is in use.
func Parse(files *token.FileSet, name string, src []byte, comments bool) (file *ast.File) {
	text := unsafe.String(unsafe.SliceData(src), len(src))
	if strings.IndexByte(text, 0) >= 0 || strings.Contains(text, "\uFEFF") {
		return nil
	}
	defer func() {
		if cause := recover(); cause != nil && cause != (givenUp{}) {
			panic(cause)
		}
	}()
	p := &parser{scanner: scanner{src: text, base: token.Pos(files.Base()), keepComments: comments}}
	p.lines = append(make([]int, 0, strings.Count(text, "\n")+1), 0)
	p.next()
	file = p.file()
	tokens := files.AddFile(name, int(p.base), len(text))
	if last := len(p.lines) - 1; p.lines[last] == len(text) {
		p.lines = p.lines[:last]
	}
	tokens.SetLines(p.lines)
	file.FileStart, file.FileEnd = p.base, p.base+token.Pos(len(text))
	return file
}

// givenUp is the panic that ends a parse.
type givenUp struct{}

func giveUpUnless(sound bool) {
	if !sound {
		panic(givenUp{})
	}
}

type parser struct {
	scanner
	inHeader bool // of an if, a for or a switch, where a brace after a name opens the block
	depth    int

	idents      batch[ast.Ident]
	literals    batch[ast.BasicLit]
	selectors   batch[ast.SelectorExpr]
	calls       batch[ast.CallExpr]
	binaries    batch[ast.BinaryExpr]
	pairs       batch[ast.KeyValueExpr]
	fields      batch[ast.Field]
	values      batch[ast.ValueSpec]
	assignments batch[ast.AssignStmt]
	blocks      batch[ast.BlockStmt]

	names      lists[*ast.Ident]
	exprs      lists[ast.Expr]
	statements lists[ast.Stmt]
	fieldLists lists[*ast.Field]
}

// maxDepth is far below the depth at which go/parser reports an error.
const maxDepth = 10_000

// descend notes one more level of the tree, and returns the depth to go back to.
func (p *parser) descend() int {
	p.depth++
	giveUpUnless(p.depth < maxDepth)
	return p.depth - 1
}

// got takes the next token if it is of a kind.
func (p *parser) got(kind token.Token) bool {
	if p.kind != kind {
		return false
	}
	p.next()
	return true
}

// want takes the next token, which must be of a kind, and returns its position.
func (p *parser) want(kind token.Token) token.Pos {
	pos := p.pos
	giveUpUnless(p.kind == kind)
	p.next()
	return pos
}

// optional takes the next token if it is of a kind, and returns its position or none.
func (p *parser) optional(kind token.Token) token.Pos {
	if p.kind != kind {
		return token.NoPos
	}
	return p.want(kind)
}

// endLine takes the semicolon that ends a statement, a spec or a field, which a closing bracket makes needless.
func (p *parser) endLine() {
	if p.kind != token.RPAREN && p.kind != token.RBRACE {
		p.want(token.SEMICOLON)
	}
}

// endItem takes the comma after an item of a list, which the list's closing bracket makes needless.
func (p *parser) endItem(closing token.Token) {
	if p.kind != closing {
		p.want(token.COMMA)
	}
}

// batch allocates values many at a time, and more each time, so that a small file wastes little.
type batch[T any] struct {
	free []T
	size int
}

const maxBatch = 64

func (b *batch[T]) take(n int) []T {
	if n > len(b.free) {
		b.size = min(2*b.size+4, maxBatch)
		b.free = make([]T, max(n, b.size))
	}
	taken := b.free[:n:n]
	b.free = b.free[n:]
	return taken
}

func (b *batch[T]) new() *T { return &b.take(1)[0] }

// lists gathers lists that nest, on one stack, and gives each just the room that it needs.
type lists[T any] struct {
	batch[T]
	stack []T
}

func (l *lists[T]) begin() (mark int) { return len(l.stack) }

func (l *lists[T]) add(item T) { l.stack = append(l.stack, item) }

// end returns what was added since a mark, or nil.
func (l *lists[T]) end(mark int) []T {
	if mark == len(l.stack) {
		return nil
	}
	list := l.take(len(l.stack) - mark)
	copy(list, l.stack[mark:])
	l.stack = l.stack[:mark]
	return list
}

// one returns a list of one item.
func (l *lists[T]) one(item T) []T {
	list := l.take(1)
	list[0] = item
	return list
}
