package swift

import "mars/indexer/resolve/nominal"

func (r *reader) block() {
	r.Push()
	defer r.Pop()
	r.EnterBody()
	r.group(r.statements)
}

func (r *reader) statements() {
	for r.more() {
		if r.declaration() {
			continue
		}
		switch keyword := r.peek(0).text; keyword {
		case "let", "var":
			r.until(r.statementEnd(), r.conditions)
		case "guard":
			r.at++
			r.until(r.find("else"), r.conditions)
		default:
			r.operand()
		}
	}
}

// control reads a statement whose header declares variables for its block.
func (r *reader) control(keyword string) {
	if r.end == r.headerEnd || keyword == "while" && r.peek(-2).text == "}" && !r.peek(-1).startsLine { // of a repeat
		return
	}
	r.Push()
	defer r.Pop()
	outer := r.headerEnd
	r.headerEnd = r.find("{")
	r.until(r.headerEnd, func() {
		if keyword != "for" {
			r.conditions()
			return
		}
		names := r.pattern(r.find("in"))
		r.accept("in")
		items := r.expression()
		if len(names) == 1 {
			r.Local(names[0], nominal.Item(items))
		}
		r.rest(r.end)
	})
	switch r.headerEnd = outer; {
	case !r.more():
	case keyword == "switch":
		r.group(r.arms)
	default:
		r.block()
	}
}

func (r *reader) arms() {
	for r.more() {
		r.Push()
		r.EnterBody()
		if r.accept("case") || r.accept("default") {
			r.until(r.find(":"), r.conditions)
		}
		end := r.at
		for end < r.end && (r.tokens[end].text != "case" && r.tokens[end].text != "default" ||
			!r.tokens[end].startsLine && r.tokens[end-1].text != ";") {
			end = r.after(end)
		}
		r.until(end, r.statements)
		r.Pop()
	}
}

// conditions reads a list of expressions and bindings.
func (r *reader) conditions() {
	for declares := false; r.more(); r.accept(",") {
		declares = r.accept("let") || r.accept("var") || declares && (r.peek(1).text == "=" || r.peek(1).text == ":")
		name, next := r.peek(0), r.peek(1).text
		switch {
		case !declares:
			r.expression()
		case name.kind != word || next == "." || next == "(":
			r.pattern(r.find("=", ",", "where"))
		case next == "=" || next == ":":
			r.at++
			r.Local(nameOf(name), r.binding())
		case next == "as":
			r.at += 2
			r.Local(nameOf(name), r.typ())
		default: // `if let x` unwraps the x that is in scope
			r.Local(nameOf(name), r.operand())
		}
		r.rest(r.find(","))
	}
}

// pattern declares the variables before a position, with no values, and returns their names.
func (r *reader) pattern(end int) (names []string) {
	for ; r.at < end; r.at++ {
		switch t := r.peek(0); {
		case t.kind != word || isKeyword(t.text) || r.peek(1).text == ":" && r.at+1 < end && r.peek(-1).text != "for":
		case r.peek(-1).text == ".":
			r.Use(nominal.Reads, nominal.Member(nil, nameOf(t), readable), t.line)
		case nominal.Capitalized(t.text):
			r.Use(nominal.Reads, r.Name(t.text, nominal.AnyType), t.line)
		default:
			names = append(names, nameOf(t))
			r.Local(nameOf(t), nil)
		}
	}
	return names
}

// closure reads a block that is a value, and may be an argument of a call.
func (r *reader) closure(call *nominal.Expr) *nominal.Expr {
	r.Push()
	defer r.Pop()
	r.EnterBody()
	r.Local("$0", nominal.Given(call, 0))
	r.group(func() {
		if in := r.closureHeader(); in > r.at {
			r.until(in, func() { r.closureParameters(call) })
		}
		r.statements()
	})
	return nominal.Lambda()
}

// closureHeader returns the position of the `in` after a closure's parameters, or 0.
func (r *reader) closureHeader() int {
	const maxHeader = 24
	for i, n := r.at, 0; i < r.end && n < maxHeader; i, n = r.after(i), n+1 {
		switch r.tokens[i].text {
		case "in":
			return i
		case "for", "{", "=", "return", "let", "var":
			return 0
		}
	}
	return 0
}

func (r *reader) closureParameters(call *nominal.Expr) {
	position := 0
	one := func() {
		if _, name := r.labels(); name != "" {
			r.Local(name, r.typ())
		} else if t := r.peek(0); t.kind == word {
			r.Local(nameOf(t), nominal.Given(call, position))
			r.at++
		}
		position++
	}
	for r.more() {
		switch {
		case r.is("("):
			call = nil // the parentheses may take a tuple apart
			r.list(one)
		case r.accept("->"):
			r.typ()
		case r.peek(0).kind == word && !isKeyword(r.peek(0).text):
			if r.peek(1).text == "," {
				call = nil
			}
			one()
		default:
			r.operand()
		}
	}
}
