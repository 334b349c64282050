package rust

import (
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// A macro that its own file defines is expanded, so that the types of its arguments, of its value and of the items that it
// writes are known. Only the uses in its arguments count where it is invoked: those in its body are credited to the macro.
// The items that it writes are no symbols, and a use of one is a weak link to the file.

// expansionBudget is how many tokens a file's macros may read and write, for each byte of the file.
const expansionBudget = 8

func (r *reader) tokensOf(n syntax.Node) []token {
	return (&lexer{rest: n.Text(), line: n.Line(), origin: r.SourceLine}).tokens()
}

// define keeps the rules of a macro_rules!, which are its last group of tokens.
func (r *reader) define(definition syntax.Node) {
	for _, t := range r.tokensOf(definition) {
		if t.isGroup() {
			r.rules[nameOf(definition.Field("name"))] = rulesOf(t.group)
		}
	}
}

// expansion reads what an invocation stands for, if that is known, and returns its value.
func (r *reader) expansion(name, arguments syntax.Node, isItem bool) (value *nominal.Expr, ok bool) {
	rules := r.rules[nameOf(name)]
	if len(rules) == 0 || r.macroDepth >= maxMacroDepth || !isItem && !r.InBody || r.expander.budget < 0 {
		return nil, false
	}
	input := r.tokensOf(arguments)
	if len(input) != 1 {
		return nil, false
	}
	invoked := r.SourceLine(name.Line())
	r.expander.line = min(invoked, -invoked)
	output, ok := r.expander.expand(rules, input[0].group)
	if !ok {
		return nil, false
	}
	if !isItem {
		output = []token{{text: "{", group: output, line: r.expander.line}}
	}
	var p printer
	p.print(output)
	tree, err := r.parser.Parse([]byte(p.text.String()))
	if err != nil || tree.HasError {
		return nil, false
	}
	// No region is opened, since the variables and the items that it declares stay in scope after it.
	lines, offset := r.Lines, r.LineOffset
	r.Lines, r.LineOffset = p.lines, 0
	r.macroDepth++
	if isItem {
		r.itemsOf(tree.Root(), r.inBlock)
	} else {
		value = nominal.Held(r.itemsOf(tree.Root().First().First(), item{}))
	}
	r.macroDepth--
	r.Lines, r.LineOffset = lines, offset
	return value, true
}

func (r *reader) isExpanding() bool { return r.Lines != nil }

// variableName keeps a variable that a macro's body declares apart from its caller's, as the language does.
func (r *reader) variableName(identifier syntax.Node) string {
	if r.SourceLine(identifier.Line()) < 0 {
		return nameOf(identifier) + " of a macro"
	}
	return nameOf(identifier)
}
