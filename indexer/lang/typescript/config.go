package typescript

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"mars/indexer/graph"
	"mars/indexer/lang"
)

// Keys that this language publishes.
const (
	moduleKey  = "js:module:"  // a source file's path, less its extension
	folderKey  = "js:folder:"  // each folder above a source file that is no test
	setupKey   = "js:setup:"   // the folder of a test runner's settings; the value is a file to load first
	configKey  = "js:config:"  // a tsconfig's or a package.json's path
	packageKey = "js:package:" // a package's name
	globalKey  = "js:global:"  // a name that a script declares
)

const manifestName = "package.json"

// isConfig also takes the files that shared tsconfig packages are known to hold.
func isConfig(file string) bool {
	name, folder := path.Base(file), path.Base(path.Dir(file))
	return name == manifestName || name == "base.json" || strings.Contains(name, "tsconfig") || strings.HasPrefix(name, "jsconfig") ||
		strings.Contains(folder, "tsconfig") || strings.Contains(folder, "typescript-config")
}

// config is what linking needs of a tsconfig.json or a package.json.
type config struct {
	Extends         targets `json:"extends,omitempty"`
	CompilerOptions struct {
		BaseURL         string              `json:"baseUrl,omitempty"`
		Paths           map[string][]string `json:"paths,omitempty"`
		JSXImportSource string              `json:"jsxImportSource,omitempty"`
	} `json:"compilerOptions,omitzero"`
	References []struct {
		Path string `json:"path"`
	} `json:"references,omitempty"`

	Name    string   `json:"name,omitempty"`
	Source  targets  `json:"source,omitempty"`
	Module  targets  `json:"module,omitempty"`
	Main    targets  `json:"main,omitempty"`
	Types   targets  `json:"types,omitempty"`
	Exports subpaths `json:"exports,omitempty"`
	Imports subpaths `json:"imports,omitempty"`
}

// targets is a string, or all the strings in a list or under any of a set of conditions.
type targets []string

func (t *targets) UnmarshalJSON(data []byte) error {
	var value any
	err := json.Unmarshal(data, &value)
	*t = leaves(nil, value)
	return err
}

func leaves(into targets, value any) targets {
	switch v := value.(type) {
	case string:
		return append(into, v)
	case []any:
		for _, item := range v {
			into = leaves(into, item)
		}
	case map[string]any:
		for _, condition := range slices.Sorted(maps.Keys(v)) {
			into = leaves(into, v[condition])
		}
	}
	return into
}

// subpaths is the exports or imports of a package, in their long form.
type subpaths map[string][]string

func (s *subpaths) UnmarshalJSON(data []byte) error {
	var value any
	err := json.Unmarshal(data, &value)
	*s = subpaths{}
	entries, _ := value.(map[string]any)
	for key, target := range entries {
		if strings.HasPrefix(key, ".") || strings.HasPrefix(key, "#") {
			(*s)[key] = leaves(nil, target)
		}
	}
	if len(*s) == 0 {
		(*s)["."] = leaves(nil, value)
	}
	return err
}

// maxConfigBrackets keeps hujson, which recurses without a limit, from overflowing the stack.
const maxConfigBrackets = 100_000

// extractConfig publishes only the settings that matter, so that a new version relinks nothing.
func extractConfig(file string, src []byte) *lang.Facts {
	facts := lang.NewFacts(file)
	facts.Flags = graph.Config
	var c struct {
		config
		runners
	}
	if text := string(src); strings.Count(text, "[")+strings.Count(text, "{") > maxConfigBrackets || readLeniently(src, &c) != nil {
		facts.Flags |= graph.Broken
	}
	value, err := json.Marshal(c.config)
	if err != nil {
		return facts
	}
	facts.Export(configKey+file, value)
	if path.Base(file) == manifestName && c.Name != "" {
		facts.Export(packageKey+c.Name, nil)
	}
	for _, setup := range c.setupFiles() {
		facts.Export(setupKey+path.Dir(file), []byte(setup))
	}
	var jest struct {
		Aliases map[string]targets `json:"moduleNameMapper"`
	}
	_ = json.Unmarshal(c.Jest, &jest) // it may be absent, or the path of another file
	for _, pattern := range slices.Sorted(maps.Keys(jest.Aliases)) {
		for _, target := range jest.Aliases[pattern] {
			publishAlias(facts, pattern, true, target)
		}
	}
	return facts
}

// runners is what a package.json tells test runners.
type runners struct {
	Scripts map[string]targets `json:"scripts"`
	Jest    json.RawMessage    `json:"jest"`
	Mocha   json.RawMessage    `json:"mocha"`
	Ava     json.RawMessage    `json:"ava"`
}

func (r runners) setupFiles() []string {
	var files []string
	for name, script := range r.Scripts {
		if strings.HasPrefix(name, "test") {
			files = append(files, preloaded(strings.Join(script, " "))...)
		}
	}
	for _, section := range []json.RawMessage{r.Jest, r.Mocha, r.Ava} {
		var settings map[string]targets
		_ = json.Unmarshal(section, &settings) // it may be absent, or the path of another file
		for key, named := range settings {
			if namesSetup(key) {
				files = append(files, named...)
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// readLeniently allows comments and trailing commas, as TypeScript does.
func readLeniently(src []byte, into any) error {
	standard, err := hujson.Standardize(append(slices.Clone(src), '\n'))
	if err != nil {
		return err
	}
	return json.Unmarshal(standard, into)
}

// expand returns the targets of the pattern that best fits a specifier, with its * filled in.
func expand(patterns map[string][]string, specifier string) []string {
	if exact, ok := patterns[specifier]; ok {
		return exact
	}
	best, star, bestPrefix := "", "", -1
	for pattern := range patterns {
		prefix, suffix, wild := strings.Cut(pattern, "*")
		rest, starts := strings.CutPrefix(specifier, prefix)
		middle, ends := strings.CutSuffix(rest, suffix)
		if wild && starts && ends && (len(prefix) > bestPrefix || len(prefix) == bestPrefix && pattern > best) {
			best, star, bestPrefix = pattern, middle, len(prefix)
		}
	}
	var filled []string
	for _, target := range patterns[best] {
		filled = append(filled, strings.ReplaceAll(target, "*", star))
	}
	return filled
}
