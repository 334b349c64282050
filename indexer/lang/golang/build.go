package golang

import (
	"go/build/constraint"
	"path"
	"slices"
	"strings"

	"mars/indexer/pack"
)

// ports are the platforms against which build rules are tried. The first is the primary one.
var ports = [...][2]string{
	{"linux", "amd64"}, {"linux", "386"}, {"linux", "arm"}, {"linux", "arm64"}, {"linux", "loong64"},
	{"linux", "mips"}, {"linux", "mipsle"}, {"linux", "mips64"}, {"linux", "mips64le"}, {"linux", "ppc64"},
	{"linux", "ppc64le"}, {"linux", "riscv64"}, {"linux", "s390x"}, {"linux", "sparc64"}, {"android", "arm64"},
	{"darwin", "amd64"}, {"darwin", "arm64"}, {"ios", "arm64"}, {"windows", "386"}, {"windows", "amd64"},
	{"windows", "arm64"}, {"freebsd", "386"}, {"freebsd", "amd64"}, {"freebsd", "arm"}, {"freebsd", "arm64"},
	{"freebsd", "riscv64"}, {"netbsd", "386"}, {"netbsd", "amd64"}, {"netbsd", "arm"}, {"netbsd", "arm64"},
	{"openbsd", "386"}, {"openbsd", "amd64"}, {"openbsd", "arm"}, {"openbsd", "arm64"}, {"openbsd", "mips64"},
	{"openbsd", "ppc64"}, {"openbsd", "riscv64"}, {"dragonfly", "amd64"}, {"solaris", "amd64"}, {"illumos", "amd64"},
	{"aix", "ppc64"}, {"plan9", "386"}, {"plan9", "amd64"}, {"plan9", "arm"}, {"js", "wasm"}, {"wasip1", "wasm"},
	{"zos", "s390x"},
}

const allPorts = 1<<len(ports) - 1

// buildRule says when a file is built. Each mask has a bit for each port.
type buildRule struct {
	byDefault uint64 // with no tags of the user's
	atAll     uint64 // with some
	ignored   bool
	text      string
}

func (b buildRule) primary() bool { return b.byDefault&1 != 0 }

func (b buildRule) encode(w *pack.Writer) {
	w.Int(int(allPorts &^ b.byDefault))
	w.Int(int(allPorts &^ b.atAll))
	w.Bool(b.ignored)
	w.Text(b.text)
}

func decodeBuildRule(r *pack.Reader) buildRule {
	return buildRule{byDefault: allPorts &^ uint64(r.Int()), atAll: allPorts &^ uint64(r.Int()), ignored: r.Bool(), text: r.Text()}
}

func buildRuleOf(src *source) buildRule {
	expr := nameConstraint(path.Base(src.path))
	if line := buildLine(src); line != nil && expr != nil {
		expr = &constraint.AndExpr{X: line, Y: expr}
	} else if line != nil {
		expr = line
	}
	if expr == nil {
		return buildRule{byDefault: allPorts, atAll: allPorts}
	}
	rule := buildRule{text: expr.String()}
	for i, port := range ports {
		if expr.Eval(func(tag string) bool { return isSet(port, tag) }) {
			rule.byDefault |= 1 << i
		}
		if canBe(true, expr, port) {
			rule.atAll |= 1 << i
		}
	}
	if expr.Eval(func(tag string) bool { return tag == "ignore" }) && rule.byDefault == 0 {
		rule.ignored = strings.Contains(rule.text, "ignore")
	}
	return rule
}

func buildLine(src *source) constraint.Expr {
	for _, group := range src.syntax.Comments {
		if group.Pos() > src.syntax.Package {
			break
		}
		for _, comment := range group.List {
			if expr, err := constraint.Parse(comment.Text); err == nil {
				return expr
			}
		}
	}
	return nil
}

// nameConstraint reads the rule in a name such as file_linux_arm64_test.go.
func nameConstraint(name string) (expr constraint.Expr) {
	name, _, _ = strings.Cut(name, ".")
	words := strings.Split(strings.TrimSuffix(name, "_test"), "_")[1:]
	for _, part := range []int{1, 0} { // the architecture comes last
		if len(words) == 0 || !namesPort(part, words[len(words)-1]) {
			continue
		}
		tag := &constraint.TagExpr{Tag: words[len(words)-1]}
		if words = words[:len(words)-1]; expr == nil {
			expr = tag
		} else {
			expr = &constraint.AndExpr{X: tag, Y: expr}
		}
	}
	return expr
}

func namesPort(part int, word string) bool {
	return slices.ContainsFunc(ports[:], func(port [2]string) bool { return port[part] == word })
}

var impliedSystem = map[string]string{"android": "linux", "ios": "darwin", "illumos": "solaris"}

func isSet(port [2]string, tag string) bool {
	if tag == "unix" {
		return !slices.Contains([]string{"windows", "plan9", "js", "wasip1", "zos"}, port[0])
	}
	return tag == port[0] || tag == port[1] || tag == impliedSystem[port[0]] || tag == "gc" || tag == "cgo" || strings.HasPrefix(tag, "go1.")
}

// canBe reports whether some choice of the user's tags may give a rule this value on a port.
func canBe(value bool, expr constraint.Expr, port [2]string) bool {
	var x, y constraint.Expr
	needsBoth := value
	switch e := expr.(type) {
	case *constraint.TagExpr:
		return isSet(port, e.Tag) == value || e.Tag != "unix" && !namesPort(0, e.Tag) && !namesPort(1, e.Tag)
	case *constraint.NotExpr:
		return canBe(!value, e.X, port)
	case *constraint.AndExpr:
		x, y = e.X, e.Y
	case *constraint.OrExpr:
		x, y, needsBoth = e.X, e.Y, !value
	}
	if needsBoth {
		return canBe(value, x, port) && canBe(value, y, port)
	}
	return canBe(value, x, port) || canBe(value, y, port)
}
