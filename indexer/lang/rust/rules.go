package rust

import (
	"maps"
	"slices"
	"strings"
)

// This file applies the rules of a macro_rules! to an invocation's tokens. It does not parse a fragment such as $e:expr, but
// takes tokens up to the first that may follow one. A wrong guess mostly gives text that does not parse, which is then dropped.

// rule is one arm of a macro.
type rule struct{ pattern, body []token }

// rulesOf reads what the braces of a macro_rules! hold.
func rulesOf(tokens []token) (rules []rule) {
	for i := 0; i+2 < len(tokens); i++ {
		if tokens[i].isGroup() && tokens[i+1].text == "=>" {
			rules = append(rules, rule{tokens[i].group, tokens[i+2].group})
			i += 2
		}
	}
	return rules
}

// capture is what a metavariable matched: tokens or, inside a repetition, one capture for each turn.
type capture struct {
	tokens   []token
	turns    []capture
	repeated bool
}

type captures map[string]capture

// expander does a bounded amount of work, over all the invocations of one file.
type expander struct {
	budget int // of tokens, matched or written
	line   int // the origin of the tokens that come from the macro's body
}

func (e *expander) spend(tokens int) bool {
	e.budget -= tokens
	return e.budget >= 0
}

// expand returns the body of the first rule that matches. It fails if that drops a part of the input, whose uses would be lost.
func (e *expander) expand(rules []rule, input []token) ([]token, bool) {
	for _, rule := range rules {
		found := captures{}
		if rest, ok := e.match(rule.pattern, input, found); ok && len(rest) == 0 {
			unused := maps.Clone(found)
			for _, name := range e.metavariables(rule.body) {
				delete(unused, name)
			}
			if len(unused) > 0 {
				return nil, false
			}
			output := e.transcribe(rule.body, found)
			return output, e.budget >= 0
		}
	}
	return nil, false
}

func (e *expander) metavariables(tokens []token) (names []string) {
	for i, t := range tokens {
		if !e.spend(1) {
			break
		}
		if names = append(names, e.metavariables(t.group)...); i > 0 && tokens[i-1].text == "$" && t.isWord() {
			names = append(names, t.text)
		}
	}
	return names
}

// repetition reads the $( … ) that starts some tokens, with its separator and its sign, and returns what follows.
func repetition(tokens []token) (inner, separator, rest []token, ok bool) {
	if len(tokens) < 3 || tokens[0].text != "$" || tokens[1].text != "(" {
		return nil, nil, nil, false
	}
	sign := slices.IndexFunc(tokens[2:], func(t token) bool { return strings.Contains("*+?", t.text) })
	if sign < 0 {
		return nil, nil, nil, false
	}
	if sign == 0 && len(tokens) > 3 && tokens[2].text == "+" && (tokens[3].text == "*" || tokens[3].text == "+") { // $(…)+*
		sign++
	}
	return tokens[1].group, tokens[2 : 2+sign], tokens[3+sign:], true
}

// match takes a pattern from the start of the input, and returns the input that is left.
func (e *expander) match(pattern, input []token, found captures) (rest []token, ok bool) {
	for len(pattern) > 0 && e.spend(1) {
		if inner, separator, after, ok := repetition(pattern); ok {
			pattern, input = after, e.matchTurns(inner, separator, input, found)
			continue
		}
		if len(pattern) >= 4 && pattern[0].text == "$" && pattern[2].text == ":" {
			kind := pattern[3].text
			length := fragmentLength(kind, input)
			if !e.spend(length) || length == 0 && kind != "vis" {
				return nil, false
			}
			fragment := input[:length]
			if kind == "expr" && length > 1 { // it stays one operand wherever it is put
				fragment = []token{{text: "(", group: fragment, line: fragment[0].line}}
			}
			found[pattern[1].text], pattern, input = capture{tokens: fragment}, pattern[4:], input[length:]
			continue
		}
		if len(input) == 0 || input[0].text != pattern[0].text {
			return nil, false
		}
		if left, ok := e.match(pattern[0].group, input[0].group, found); !ok || len(left) > 0 {
			return nil, false
		}
		pattern, input = pattern[1:], input[1:]
	}
	return input, len(pattern) == 0
}

// matchTurns takes a pattern as often as it fits.
func (e *expander) matchTurns(pattern, separator, input []token, found captures) (rest []token) {
	for _, name := range e.metavariables(pattern) {
		found[name] = capture{repeated: true}
	}
	for next := input; ; {
		turn := captures{}
		left, ok := e.match(pattern, next, turn)
		if !ok || len(left) == len(next) {
			return input
		}
		for name, c := range turn {
			found[name] = capture{repeated: true, turns: append(found[name].turns, c)}
		}
		input = left
		if next, ok = e.match(separator, left, turn); !ok {
			return input
		}
	}
}

// fragmentLength returns how many tokens a fragment of some kind takes from the start of the input.
func fragmentLength(kind string, input []token) int {
	if len(input) == 0 {
		return 0
	}
	one := func(fits bool) int {
		if fits {
			return 1
		}
		return 0
	}
	switch first := input[0]; kind {
	case "tt":
		return 1
	case "ident":
		return one(first.isWord())
	case "lifetime":
		return one(first.text[0] == '\'')
	case "literal":
		return one(first.isLiteral() || first.text == "true" || first.text == "false")
	case "block":
		return one(first.text == "{")
	case "vis":
		return one(first.text == "pub") + one(first.text == "pub" && len(input) > 1 && input[1].text == "(")
	case "item":
		return 1 + slices.IndexFunc(input, func(t token) bool { return t.text == ";" || t.text == "{" })
	case "stmt":
		return max(1, lengthUntil(input, false, ";"))
	case "ty", "path":
		return lengthUntil(input, true, ",", ";", "=>", "=", "|", ":", ">", "{", "as", "where")
	case "pat", "pat_param":
		return lengthUntil(input, false, ",", "=>", "=", "if", "in")
	}
	if strings.Contains("#@$", input[0].text) { // no expression starts so, but the rules that a macro keeps for itself do
		return 0
	}
	return lengthUntil(input, false, ",", ";", "=>")
}

// lengthUntil counts the tokens before the first of some, passing over type arguments and a closure's parameters.
func lengthUntil(input []token, isType bool, ends ...string) int {
	angles, inParameters, previous := 0, false, ""
	for i, t := range input {
		switch {
		case t.text == "<" && (isType || angles > 0 || previous == "::" || previous == ""):
			angles++
		case t.text == ">" && angles > 0:
			angles--
		case t.text == "|" && !isType && (inParameters || previous == "" || previous == "move"):
			inParameters = !inParameters
		case angles == 0 && !inParameters && slices.Contains(ends, t.text):
			return i
		}
		previous = t.text
	}
	return len(input)
}

// transcribe fills a rule's body with what its pattern matched.
func (e *expander) transcribe(body []token, found captures) (output []token) {
	for len(body) > 0 && e.spend(1) {
		if inner, separator, rest, ok := repetition(body); ok {
			output, body = append(output, e.transcribeTurns(inner, separator, found)...), rest
			continue
		}
		t := body[0]
		if body = body[1:]; t.text == "$" && len(body) > 0 {
			if c, ok := found[body[0].text]; ok {
				e.spend(size(c.tokens))
				output, body = append(output, c.tokens...), body[1:]
			}
			continue // $crate becomes crate
		}
		t.line, t.group = e.line, e.transcribe(t.group, found)
		output = append(output, t)
	}
	return output
}

func (e *expander) transcribeTurns(body, separator []token, found captures) (output []token) {
	names := slices.DeleteFunc(e.metavariables(body), func(name string) bool { return !found[name].repeated })
	for i := 0; len(names) > 0 && i < len(found[names[0]].turns) && e.spend(len(found)); i++ {
		turn := maps.Clone(found)
		for _, name := range names {
			if turns := found[name].turns; i < len(turns) {
				turn[name] = turns[i]
			}
		}
		if i > 0 {
			output = append(output, e.transcribe(separator, nil)...)
		}
		output = append(output, e.transcribe(body, turn)...)
	}
	return output
}

func size(tokens []token) int {
	count := 0
	for _, t := range tokens {
		count += 1 + len(t.text)/8 + size(t.group)
	}
	return count
}
