package tests

import (
	"bufio"
	"go/build/constraint"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// goPackage is what one `go test` covers.
type goPackage struct{ dir, tags string }

// goTest gives one `go test -run` for each package whose tests can be named, and one plain
// `go test` for each module's other packages.
func goTest(repo fs.FS, tests []Test) []string {
	type invocation struct {
		module string
		words  []string
	}
	var runs []*invocation
	whole := map[goPackage]*invocation{}
	for _, g := range groupBy(tests, func(t Test) goPackage { return goPackage{path.Dir(t.Path), buildTags(repo, t.Path)} }) {
		module, _ := nearest(repo, g.tests[0].Path, "go.mod")
		target := "."
		if g.key.dir != module {
			target = "./" + strings.TrimPrefix(relative(module, g.key.dir), "./")
		}
		words := []string{"go", "test"}
		if g.key.tags != "" {
			words = append(words, "-tags", g.key.tags)
		}
		if filter := goFilter(g.tests); filter != nil {
			runs = append(runs, &invocation{module, slices.Concat(words, []string{target}, filter)})
			continue
		}
		key := goPackage{module, g.key.tags}
		if whole[key] == nil {
			whole[key] = &invocation{module, words}
			runs = append(runs, whole[key])
		}
		whole[key].words = append(whole[key].words, target)
	}
	commands := make([]string, len(runs))
	for i, run := range runs {
		commands[i] = command(run.module, run.words...)
	}
	return commands
}

// goFilter returns the flags that select the named tests, or nil when the whole package must run.
func goFilter(tests []Test) []string {
	var run, bench []string
	for _, t := range tests {
		if len(t.Names) == 0 {
			return nil
		}
		for _, name := range t.Names {
			switch {
			case strings.Contains(name, "."), name == "TestMain":
				return nil // a suite's method, or what runs around every test
			case strings.HasPrefix(name, "Benchmark"):
				bench = append(bench, name)
			default:
				run = append(run, name)
			}
		}
	}
	switch {
	case len(run) > maxNames:
		return nil
	case len(run) > 0:
		return []string{"-run", exactly(run)}
	default:
		return []string{"-run", "^$", "-bench", exactly(bench), "-benchtime", "1x"}
	}
}

// buildTags returns the tags without which `go test` would silently leave file out.
func buildTags(repo fs.FS, file string) string {
	f, err := repo.Open(file)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	for lines := bufio.NewScanner(f); lines.Scan() && !strings.HasPrefix(lines.Text(), "package "); {
		line := strings.TrimPrefix(lines.Text(), "\ufeff")
		if !constraint.IsGoBuild(line) {
			continue
		}
		if expr, err := constraint.Parse(line); err == nil {
			return strings.Join(requiredTags(expr), ",")
		}
	}
	return ""
}

// requiredTags returns custom tags that satisfy expr, given the right platform.
func requiredTags(expr constraint.Expr) []string {
	switch e := expr.(type) {
	case *constraint.AndExpr:
		return append(requiredTags(e.X), requiredTags(e.Y)...)
	case *constraint.OrExpr:
		x, y := requiredTags(e.X), requiredTags(e.Y)
		if len(y) < len(x) {
			return y
		}
		return x
	case *constraint.TagExpr:
		if !toolchainTag(e.Tag) {
			return []string{e.Tag}
		}
	}
	return nil
}

// toolchainTag reports whether the go command sets tag by itself, so that -tags must not.
func toolchainTag(tag string) bool {
	const known = " aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd plan9 solaris" +
		" unix wasip1 windows zos 386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 ppc64le riscv64 s390x" +
		" wasm cgo gc gccgo race msan asan ignore "
	return strings.Contains(tag, ".") || strings.Contains(known, " "+tag+" ")
}
