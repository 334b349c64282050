package swift

import (
	"strings"

	"mars/indexer/resolve/nominal"
)

// readable is what a name in an expression may mean.
const readable = nominal.Anything

func isKeyword(text string) bool {
	switch text {
	case "_", "as", "async", "await", "break", "case", "catch", "continue", "default", "defer", "do", "else", "fallthrough", "false", "for",
		"guard", "if", "in", "is", "let", "nil", "repeat", "return", "switch", "throw", "throws", "true", "try", "var", "where", "while",
		"weak", "unowned", "some", "any", "willSet", "didSet", "newValue", "oldValue":
		return true
	}
	return false
}

// expression reads up to the next comma, and returns the value if it is a single operand.
func (r *reader) expression() (value *nominal.Expr) {
	for r.accept("try") || r.accept("await") || r.accept("&") {
		_ = r.touches("?") && r.accept("?") || r.touches("!") && r.accept("!")
	}
	if !r.more() || r.is(",") {
		return nil
	}
	if value = r.operand(); r.accept("as") {
		_ = r.accept("?") || r.accept("!")
		value = r.typ()
	}
	if r.more() && !r.is(",") && !r.is("where") && !r.is("{") {
		r.rest(r.find(","))
		return nil
	}
	return nominal.Held(value)
}

// operand reads at least one token: a whole chain of calls and member accesses, if one starts here.
func (r *reader) operand() *nominal.Expr {
	t := r.peek(0)
	switch {
	case !r.more():
		return nil
	case t.text == "{":
		return r.chain(r.closure(nil))
	case t.kind == opening:
		return r.chain(r.bracketed())
	case t.text == "." && r.peek(1).text == "init": // every type has one, so the name says nothing
		return r.chain(nil)
	case t.text == "." && r.peek(1).kind == word: // a member of whatever type is expected
		name := r.peek(1)
		r.at += 2
		return r.chain(r.named(nominal.Implied(nameOf(name), readable), name))
	}
	r.at++
	switch {
	case t.kind == number && r.touches("."): // 5.seconds
		return r.chain(nominal.Library(numberType(t.text)))
	case t.kind != word:
	case isKeyword(t.text):
		r.keyword(t.text)
	case t.text == "self":
		return r.chain(r.This)
	case t.text == "super":
		return r.chain(nominal.Super(r.This))
	case (t.text == "get" || t.text == "set") && r.is("{"):
		r.block()
	default:
		name := nameOf(t)
		if len(name) > 1 && name[0] == '$' && name[1] > '9' {
			name = name[1:] // a wrapper's projection
		}
		if _, shadowed := r.FindLocal(name, nominal.Values); shadowed && r.is("(") { // which counts only if it can be called
			r.Use(nominal.Exposes, r.NameIn(r.Scope, name, nominal.Functions), t.line)
		}
		return r.chain(r.named(r.Name(name, readable), t))
	}
	return nil
}

func numberType(literal string) string {
	if strings.Contains(literal, ".") {
		return "Double"
	}
	return "Int"
}

func (r *reader) keyword(text string) {
	switch text {
	case "if", "while", "for", "switch", "catch":
		r.control(text)
	case "let", "var": // in a pattern
		r.pattern(r.find("=", ",", "where"))
	case "as", "is":
		_ = r.accept("?") || r.accept("!")
		r.typ()
	case "else", "do", "defer", "repeat":
		if r.is("{") {
			r.block()
		}
	}
}

// bracketed reads a string, an array, a dictionary or a tuple.
func (r *reader) bracketed() *nominal.Expr {
	bracket := r.peek(0).text
	var parts []*nominal.Expr
	r.list(func() {
		if bracket == "(" {
			r.labels()
		}
		parts = append(parts, r.expression())
	})
	switch {
	case bracket == `"`:
		return nominal.Library("String")
	case bracket == "[":
		return nil
	case len(parts) == 1:
		return parts[0]
	}
	return nominal.Tuple(parts...)
}

// named records the use of the name just read: a call if arguments follow, and else a read.
func (r *reader) named(name *nominal.Expr, t token) *nominal.Expr {
	if nominal.Capitalized(t.text) && strings.ToUpper(t.text) != t.text {
		name = nominal.Apply(name, r.typeArguments()...)
	}
	if r.is("(") && !r.peek(0).startsLine && !r.namesLabels() || r.trails() {
		return r.call(name, t.line)
	}
	return r.Use(nominal.Reads, name, t.line)
}

// namesLabels steps over the (a:b:) that picks one of a function's overloads without calling it.
func (r *reader) namesLabels() bool {
	end := r.tokens[r.at].match
	if r.tokens[end-1].text != ":" {
		return false
	}
	r.at = end + 1
	return true
}

// trails reports whether a closure follows that is an argument.
func (r *reader) trails() bool { return r.is("{") && !r.peek(0).startsLine && !isObserver(r.peek(1)) }

func (r *reader) call(callee *nominal.Expr, line int) *nominal.Expr {
	call := nominal.Call(callee)
	if r.is("(") {
		r.list(func() {
			if label, _ := r.labels(); r.is("{") && r.after(r.at) == r.find(",") {
				call.AddArgument(label, r.closure(call))
			} else {
				call.AddArgument(label, r.expression())
			}
		})
	}
	if r.trails() {
		call.AddArgument(nominal.Trailing, r.closure(call))
		for r.peek(0).kind == word && r.peek(1).text == ":" && r.peek(2).text == "{" && !r.peek(0).startsLine {
			label, _ := r.labels()
			call.AddArgument(label, r.closure(nil))
		}
	}
	return r.Use(nominal.Calls, call, line)
}

func (r *reader) chain(value *nominal.Expr) *nominal.Expr {
	for {
		switch next := r.peek(1); {
		case r.touches("?") || r.touches("!"):
			r.at++
		case r.is(".") && next.kind == number:
			value, r.at = nominal.Member(value, next.text, nominal.Values), r.at+2
		case r.is(".") && next.kind == word:
			switch r.at += 2; next.text {
			case "self", "Type":
			case "init":
				value = r.named(nominal.Member(value, nominal.Constructor, nominal.Functions), next)
			default:
				value = r.named(nominal.Member(value, strings.TrimPrefix(nameOf(next), "$"), readable), next)
			}
		case r.touches("("):
			value = r.call(nominal.Held(value), r.peek(0).line)
		case r.touches("["):
			r.list(func() { r.labels() })
			value = nominal.Index(value)
		default:
			return value
		}
	}
}
