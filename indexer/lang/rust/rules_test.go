package rust

import (
	"strings"
	"testing"
)

func lex(text string) []token {
	return (&lexer{rest: text, line: 1, origin: func(int) int { return 1 }}).tokens()
}

var expansions = []struct{ rules, input, want string }{
	{`($a:expr, $b:expr) => { $a * $b }`, `1 + 2, f::<A, B>(|x, y| x)`, `(1+2)*(f::<A,B>(|x,y|x))`},
	{`($f:expr) => { $f }`, `move |x, y| x`, `(move|x,y|x)`},
	{`($t:ty, $v:vis $n:ident) => { $v type $n = $t; }`, `Map<A, Vec<B>>, pub(crate) T`, `pub(crate)typeT=Map<A,Vec<B>>;`},
	{`($($k:ident: [$($v:literal),*]);* $(;)?) => { $($($k = $v;)*)* }`, `a: [1, "]"]; b: []; c: ['}'];`, `a=1;a="]";c='}';`},
	{`(@go $l:lifetime) => { &$l $crate::T }; ($x:expr) => { $x }`, `@go 'a`, `&'acrate::T`},
	{`($($i:item)*) => { $(pub $i)* }`, `struct A; fn f() { ; }`, `pubstructA;pubfnf(){;}`},
	{`($($n:tt),+) => { 0 $(+ $n)+ }`, `1, /* ) */ 2`, `0+1+2`},
	{`(a) => { 1 }`, `b`, ``},
	{`($kept:expr, $dropped:expr) => { $kept }`, `1, 2`, ``},
	{`($($x:tt)*) => { $($x $x $x $x)* }`, strings.Repeat("x ", 200), ``}, // over the budget
}

func expandText(rules, input string) string {
	output, ok := (&expander{budget: 1000, line: 1}).expand(rulesOf(lex(rules)), lex(input))
	if !ok {
		return ""
	}
	var p printer
	p.print(output)
	return p.text.String()
}

func TestExpand(t *testing.T) {
	for _, c := range expansions {
		if got := strings.ReplaceAll(expandText(c.rules, c.input), " ", ""); got != c.want {
			t.Errorf("%s on %s: got %q, want %q", c.rules, c.input, got, c.want)
		}
	}
}

// Files with syntax errors reach the expander too. It must not panic, and must write no more than its budget allows.
func FuzzExpand(f *testing.F) {
	for _, c := range expansions {
		f.Add(c.rules, c.input)
	}
	f.Fuzz(func(t *testing.T, rules, input string) {
		if got := expandText(rules, input); len(got) > 1000*(len(rules)+16) {
			t.Errorf("wrote %d bytes", len(got))
		}
	})
}
