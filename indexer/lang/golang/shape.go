package golang

import (
	"go/ast"
	"go/types"

	"github.com/cespare/xxhash/v2"
)

// shape sums up a method's signature from its syntax, so that most pairs of methods
// can be told apart, or matched, without loading their packages.
type shape struct {
	hash  uint32 // of the types, without package qualifiers
	arity uint16
	plain bool // it names only predeclared types, so the hash decides
}

var predeclaredAliases = map[string]string{"byte": "uint8", "rune": "int32"}

func shapeOf(signature *ast.FuncType) shape {
	s := &shapeWriter{plain: true}
	s.signature(signature)
	arity := signature.Params.NumFields()<<8 + signature.Results.NumFields()
	return shape{hash: uint32(xxhash.Sum64(s.text)), arity: uint16(arity), plain: s.plain}
}

type shapeWriter struct {
	text  []byte
	plain bool
}

func (s *shapeWriter) signature(signature *ast.FuncType) {
	for _, list := range []*ast.FieldList{signature.Params, signature.Results} {
		s.text = append(s.text, '(')
		for i := 0; list != nil && i < len(list.List); i++ {
			for range max(len(list.List[i].Names), 1) {
				s.write(",", list.List[i].Type)
			}
		}
		s.text = append(s.text, ')')
	}
}

func (s *shapeWriter) write(prefix string, t ast.Expr) {
	s.text = append(s.text, prefix...)
	switch t := t.(type) {
	case *ast.Ident:
		s.plain = s.plain && types.Universe.Lookup(t.Name) != nil
		if alias, ok := predeclaredAliases[t.Name]; ok {
			s.text = append(s.text, alias...)
		} else {
			s.text = append(s.text, t.Name...)
		}
	case *ast.SelectorExpr:
		s.plain = false
		s.write("", t.Sel)
	case *ast.StarExpr:
		s.write("*", t.X)
	case *ast.Ellipsis:
		s.write("...", t.Elt)
	case *ast.ArrayType:
		s.plain = s.plain && t.Len == nil
		s.write("[]", t.Elt)
	case *ast.MapType:
		s.write("map[", t.Key)
		s.write("]", t.Value)
	case *ast.FuncType:
		s.signature(t)
	case *ast.InterfaceType:
		s.plain = s.plain && len(t.Methods.List) == 0
		s.text = append(s.text, "any"...)
	default:
		s.plain = false
	}
}

// comparison compares types from different runs of the checker, to which
// types.Identical would be blind. A type parameter matches anything.
type comparison struct {
	lenient bool // an opaque type on the left matches anything too
	guessed bool // it had to assume that two opaque types are the same
}

func (c *comparison) same(a, b types.Type) bool {
	a, b = types.Unalias(a), types.Unalias(b)
	_, aVaries := a.(*types.TypeParam)
	_, bVaries := b.(*types.TypeParam)
	if aVaries || bVaries || c.lenient && a == types.Typ[types.Invalid] {
		return true
	}
	switch a := a.(type) {
	case *types.Basic:
		c.guessed = c.guessed || a.Kind() == types.Invalid
		return both(a, b, func(a, b *types.Basic) bool { return a.Kind() == b.Kind() })
	case *types.Named:
		return both(a, b, func(a, b *types.Named) bool {
			return types.Id(a.Obj().Pkg(), "_"+a.Obj().Name()) == types.Id(b.Obj().Pkg(), "_"+b.Obj().Name())
		})
	case *types.Pointer:
		return both(a, b, func(a, b *types.Pointer) bool { return c.same(a.Elem(), b.Elem()) })
	case *types.Slice:
		return both(a, b, func(a, b *types.Slice) bool { return c.same(a.Elem(), b.Elem()) })
	case *types.Array:
		return both(a, b, func(a, b *types.Array) bool { return a.Len() == b.Len() && c.same(a.Elem(), b.Elem()) })
	case *types.Chan:
		return both(a, b, func(a, b *types.Chan) bool { return a.Dir() == b.Dir() && c.same(a.Elem(), b.Elem()) })
	case *types.Map:
		return both(a, b, func(a, b *types.Map) bool { return c.same(a.Key(), b.Key()) && c.same(a.Elem(), b.Elem()) })
	case *types.Signature:
		return both(a, b, func(a, b *types.Signature) bool {
			return a.Variadic() == b.Variadic() && c.sameTuple(a.Params(), b.Params()) && c.sameTuple(a.Results(), b.Results())
		})
	case *types.Interface:
		return both(a, b, func(a, b *types.Interface) bool { return a.NumMethods() == b.NumMethods() })
	case *types.Struct:
		return both(a, b, func(a, b *types.Struct) bool { return a.NumFields() == b.NumFields() })
	}
	return false
}

func (c *comparison) sameTuple(a, b *types.Tuple) bool {
	if a.Len() != b.Len() {
		return false
	}
	for i := range a.Len() {
		if !c.same(a.At(i).Type(), b.At(i).Type()) {
			return false
		}
	}
	return true
}

// both applies same if b is of a's sort.
func both[T types.Type](a T, b types.Type, same func(a, b T) bool) bool {
	other, ok := b.(T)
	return ok && same(a, other)
}
