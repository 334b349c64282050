package main

import (
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A fault replaces one line of one file.
type fault struct {
	Kind   string `json:"kind"`
	Path   string `json:"path"`
	Line   int    `json:"line"` // from 1
	Before string `json:"before"`
	After  string `json:"after"`
}

func (f fault) String() string { return f.Kind + " " + f.Path + ":" + strconv.Itoa(f.Line) }

// with runs do while the fault is in the checkout.
func (f fault) with(checkout string, do func() error) (err error) {
	file := filepath.Join(checkout, f.Path)
	original, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	lines := strings.Split(string(original), "\n")
	lines[f.Line-1] = f.After
	if err := os.WriteFile(file, []byte(strings.Join(lines, "\n")), 0o644); err != nil {
		return err
	}
	defer func() {
		if restoring := os.WriteFile(file, original, 0o644); err == nil {
			err = restoring
		}
	}()
	return do()
}

// kindOrder is the order in which kinds take turns, so that a run that is cut short still has all of them.
var kindOrder = []string{"body", "constant", "template", "body", "data", "body", "config", "constant", "body", "template"}

var (
	skippedFile = regexp.MustCompile(`(^|/)(\.[^/]+|docs?|_?examples?|benchmarks?|perf-measures|runtime-tests|docker|k8s|kustomize)/` +
		`|^static/|^stuff/|\.(md|rst|lock|sum|d\.ts|pb\.go)$|-lock\.|LICENSE|gradle|mvnw`)
	testFile = regexp.MustCompile(`_test\.go$|\.(test|spec)\.[cm]?[jt]sx?$|(^|/)(test_[^/]*|tests)\.py$|Tests?\.java$`)
	// The config files are those that the application or its test runner reads.
	configFile = regexp.MustCompile(`(^|/)(settings\.py|pyproject\.toml|application[^/]*\.(properties|ya?ml)|tsconfig\.json|\.env[^/]*|` +
		`\.flaskenv|[^/]*[cC]onfig\.(toml|json|ya?ml|m?[jt]s))$`)
	templateFile = regexp.MustCompile(`(^|/)templates?/|\.(tmpl|html|j2|jinja)$`)
	dataFile     = regexp.MustCompile(`\.(json|ya?ml|toml|sql|csv|txt|xml|properties|pem|svg)$`)

	literal      = regexp.MustCompile(`"[^"\\]+"|'[^'\\]+'|\b[1-9][0-9]*\b|\b(true|false|True|False)\b`)
	settingValue = regexp.MustCompile(`^\s*"?[\w.-]+"?\s*[=:]\s*`)
	word         = regexp.MustCompile(`[A-Za-z]{3,}`)
)

// A language says, in patterns over single lines, where faults can go. The harness does not use mars's parsers, so that
// a fault in them cannot hide itself.
type language struct {
	function *regexp.Regexp // the last line of a function's header
	crash    string         // what is appended to that line; INDENT stands for the line's indentation
	constant *regexp.Regexp // a declaration outside functions, up to its value
}

var script = language{
	function: regexp.MustCompile(`^\s*(export )?(async )?function.*\{$|=> \{$|^\s+(async |static |private |public )*\w+\(.*\): .*\{$`),
	crash:    ` throw new Error("seeded fault");`,
	constant: regexp.MustCompile(`^(export )?const \w+(: [^=]+)? = |^(\t|  )\w+: `),
}

var languages = map[string]language{
	".go": {
		function: regexp.MustCompile(`^func .*\{$`),
		crash:    ` if true { panic("seeded fault") }`,
		constant: regexp.MustCompile(`^(const|var) \w+.* = |^\t\w+ += `),
	},
	".py": {
		function: regexp.MustCompile(`^\s*(async )?def .*:$`),
		crash:    "\nINDENT    raise RuntimeError(\"seeded fault\")",
		constant: regexp.MustCompile(`^\w+(: [^=]+)? = |^    [A-Z_]+ = `),
	},
	".java": {
		function: regexp.MustCompile(`^\s+(public|private|protected) [\w<>, ]+ \w+\(.*\{$`),
		crash:    ` if (true) throw new IllegalStateException("seeded fault");`,
		constant: regexp.MustCompile(`static final .* = |^\s*@\w+\(`),
	},
	".ts": script, ".tsx": script, ".js": script,
}

// seed returns every fault that it can make in the files, in an order that depends only on the seed.
func seed(checkout string, files []string, seed uint64) ([]fault, error) {
	byKind := map[string][]fault{}
	for _, file := range files {
		if skippedFile.MatchString(file) || testFile.MatchString(file) {
			continue
		}
		if info, err := os.Lstat(filepath.Join(checkout, file)); err != nil || !info.Mode().IsRegular() {
			continue
		}
		text, err := os.ReadFile(filepath.Join(checkout, file))
		if err != nil {
			return nil, err
		}
		if !utf8.Valid(text) {
			continue
		}
		for i, line := range strings.Split(string(text), "\n") {
			if kind, after := breakLine(file, line); after != line {
				byKind[kind] = append(byKind[kind], fault{Kind: kind, Path: file, Line: i + 1, Before: line, After: after})
			}
		}
	}
	random := rand.New(rand.NewPCG(seed, 0))
	left := 0
	for _, kind := range slices.Compact(slices.Sorted(slices.Values(kindOrder))) {
		byKind[kind] = spread(byKind[kind], random)
		left += len(byKind[kind])
	}
	var faults []fault
	for turn := 0; len(faults) < left; turn++ {
		if kind := kindOrder[turn%len(kindOrder)]; len(byKind[kind]) > 0 {
			faults, byKind[kind] = append(faults, byKind[kind][0]), byKind[kind][1:]
		}
	}
	return faults, nil
}

// spread shuffles the faults, and then puts each file's first before any file's second, so that long files do not take over.
func spread(faults []fault, random *rand.Rand) []fault {
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	round, seen := map[fault]int{}, map[string]int{}
	for _, f := range faults {
		round[f] = seen[f.Path]
		seen[f.Path]++
	}
	slices.SortStableFunc(faults, func(a, b fault) int { return round[a] - round[b] })
	return faults
}

// breakLine returns the line with a fault in it, or unchanged if it offers none.
func breakLine(file, line string) (kind, after string) {
	lang, isSource := languages[path.Ext(file)]
	switch {
	case configFile.MatchString(file):
		return "config", breakValue(line, settingValue, !isSource)
	case templateFile.MatchString(file):
		if !word.MatchString(line) {
			return "", line
		}
		// One of these is a syntax error to each of Django, Jinja, Go and Thymeleaf.
		return "template", `{% seeded %}{{ seeded( }}<p th:text="${seeded(}"></p>` + line
	case dataFile.MatchString(file):
		if !word.MatchString(line) {
			return "", line
		}
		return "data", `seeded"<: ` + line
	case isSource && lang.function.MatchString(line):
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		return "body", line + strings.ReplaceAll(lang.crash, "INDENT", indent)
	case isSource:
		return "constant", breakValue(line, lang.constant, false)
	}
	return "", line
}

// breakValue changes the first literal after the match of name. With bare, a word without quotes is a literal too.
func breakValue(line string, name *regexp.Regexp, bare bool) string {
	start := name.FindStringIndex(line)
	if start == nil {
		return line
	}
	head, value := line[:start[1]], line[start[1]:]
	at := literal.FindStringIndex(value)
	if at == nil && bare {
		at = word.FindStringIndex(value)
	}
	if at == nil {
		return line
	}
	old := value[at[0]:at[1]]
	changed, isBool := map[string]string{"true": "false", "false": "true", "True": "False", "False": "True"}[old]
	switch {
	case isBool:
	case old == "1":
		changed = "2"
	case old[0] >= '0' && old[0] <= '9':
		changed = "1"
	default:
		changed = old[:1] + "seeded" + old[1:]
	}
	return head + value[:at[0]] + changed + value[at[1]:]
}
