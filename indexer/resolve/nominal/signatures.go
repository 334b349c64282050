package nominal

import (
	"fmt"
	"slices"
	"strings"

	"mars/internal/lazy"
)

// This file reads Vocabulary.Signatures, which says what a language's library does with the types that it is given.
//
//	# A comment.
//	Iterator Stream<T> : Iterable<T>
//		next = T
//		filter peek(fn(T)) = Self
//		map(fn(T) U) = Stream<U>
//		parse<U> = U
//	final String : CharSequence
//
// A line that is not indented declares types that behave alike, with their parameters and their supertypes, which must
// stand earlier. No other type extends one that is final. Each indented line gives members with one signature. It may
// leave out the parameters that tell nothing of the result, from the right. If a name has several signatures, the first
// that fits a call counts.
//
// A type is a name with or without arguments, a tuple (A, B), an array [A], a function fn(A, B) R, or ? for one that is
// not known. A single capital is a type parameter, and Self is the receiver. Types are known by their simple names.
//
// Three names have a meaning of their own. The member `for` is what a loop over the type yields. The members of the type `top` are
// functions that need no prefix. The type _<T> is the container, if any, in which a method with no signature is guessed to return a T.

// libraryType is one type of a language's library.
type libraryType struct {
	params    []string
	ancestors []value // at any distance, the nearest first, in terms of params
	members   map[string][]signature
	final     bool
}

// signature is one overload of a library's member.
type signature struct {
	typeParams []string // those that a call may spell out
	params     []value
	result     value
}

// libraryVariable starts the name of a signature's type parameter, so that it is taken for none of the repo's.
const libraryVariable = "'"

var signatureToken = lazy.Regexp(`\w+|\S`)

// parseSignatures panics at a mistake, since the text is part of the program.
func parseSignatures(text string) map[string]*libraryType {
	types := map[string]*libraryType{}
	var current *libraryType
	for line := range strings.Lines(text) {
		p := signatureParser{line: line, tokens: signatureToken().FindAllString(line, -1)}
		switch {
		case len(p.tokens) == 0 || p.take("#"):
			continue
		case line[0] == '\t':
			names, s := p.member()
			for _, name := range names {
				current.members[name] = append(current.members[name], s)
			}
		default:
			current = p.header(types)
		}
		p.expect("")
	}
	return types
}

type signatureParser struct {
	line   string
	tokens []string
}

func (p *signatureParser) header(types map[string]*libraryType) *libraryType {
	t := &libraryType{final: p.take("final"), members: map[string][]signature{}}
	var names []string
	if p.take("[") {
		names, t.params = []string{arrayType}, variableNames(p.list("]"))
	} else {
		names, t.params = p.names()
	}
	if p.take(":") {
		for _, base := range p.list("") {
			t.ancestors = append(t.ancestors, base)
			if inherited := types[base.name]; inherited != nil {
				t.ancestors = append(t.ancestors, bind(inherited.params, base.args).applyAll(inherited.ancestors)...)
			} else if !base.is(functionType) {
				p.fail(base.name + " is not declared above")
			}
		}
	}
	for _, name := range names {
		if types[name] != nil {
			p.fail(name + " is declared twice")
		}
		types[name] = t
	}
	return t
}

func (p *signatureParser) member() (names []string, s signature) {
	if names, s.typeParams = p.names(); p.take("(") {
		s.params = p.list(")")
	}
	p.expect("=")
	s.result = p.typ()
	return names, s
}

// names reads words, and any type parameters after them.
func (p *signatureParser) names() (names, typeParams []string) {
	for !slices.Contains([]string{"", "<", "(", ":", "="}, p.peek()) {
		names = append(names, p.next())
	}
	if p.take("<") {
		typeParams = variableNames(p.list(">"))
	}
	return names, typeParams
}

func variableNames(variables []value) (names []string) {
	for _, v := range variables {
		names = append(names, v.name)
	}
	return names
}

func (p *signatureParser) typ() value {
	switch name := p.next(); {
	case name == "?":
		return value{}
	case name == "(":
		return library(tupleType, p.list(")")...)
	case name == "[":
		return library(arrayType, p.list("]")...)
	case name == "fn":
		p.expect("(")
		function := library(functionType, append([]value{{}, library(tupleType)}, p.list(")")...)...)
		if !slices.Contains([]string{"", ",", ")", ">"}, p.peek()) {
			function.args[0] = p.typ()
		}
		return function
	case name == SelfName, len(name) == 1 && Capitalized(name):
		return value{kind: variableValue, name: libraryVariable + name}
	case p.take("<"):
		return library(name, p.list(">")...)
	default:
		return library(name)
	}
}

// list reads types, apart by commas, and the token that ends them.
func (p *signatureParser) list(end string) (types []value) {
	for !p.take(end) {
		if len(types) > 0 {
			p.expect(",")
		}
		types = append(types, p.typ())
	}
	return types
}

// peek returns "" at the end of the line.
func (p *signatureParser) peek() string {
	if len(p.tokens) == 0 {
		return ""
	}
	return p.tokens[0]
}

func (p *signatureParser) next() string {
	token := p.peek()
	if token == "" {
		p.fail("it ends too soon")
	}
	p.tokens = p.tokens[1:]
	return token
}

func (p *signatureParser) take(token string) bool {
	found := p.peek() == token
	if found && token != "" {
		p.next()
	}
	return found
}

func (p *signatureParser) expect(token string) {
	if !p.take(token) {
		p.fail(fmt.Sprintf("found %q, not %q", p.peek(), token))
	}
}

func (p *signatureParser) fail(why string) {
	panic(fmt.Sprintf("the library signature %q: %s", strings.TrimSpace(p.line), why))
}
