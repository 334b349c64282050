package typescript

import (
	"encoding/json"
	"path"
	"strings"

	"mars/indexer/lang"
	"mars/indexer/lang/syntax"
	"mars/internal/lazy"
)

// aliasKey is published under the folder of a bundler's or a test runner's settings, once for each alias.
const aliasKey = "js:alias:"

// An alias maps the specifiers that fit Pattern to Target, as a tsconfig's paths do. Either may hold one *.
type alias struct{ Pattern, Target string }

func publishAlias(facts *lang.Facts, name string, isRegexp bool, target string) {
	var aliases []alias
	target = strings.TrimPrefix(strings.TrimPrefix(target, "<rootDir>"), "/")
	if isRegexp {
		open := !strings.HasSuffix(name, "$")
		name = strings.ReplaceAll(regexpGroup().ReplaceAllString(strings.Trim(name, "^$"), "*"), `\`, "")
		if target = strings.Replace(target, "$1", "*", 1); open && !strings.Contains(name, "*") {
			name, target = name+"*", strings.TrimSuffix(target, "/")+"/*"
		}
		aliases = []alias{{name, target}}
	} else {
		name = strings.TrimRight(name, "/$")
		aliases = []alias{{name, target}, {name + "/*", path.Join(target, "*")}}
	}
	for _, a := range aliases {
		value, _ := json.Marshal(a) // two strings
		facts.Export(aliasKey+path.Dir(facts.Symbols[0].QualifiedName), value)
	}
}

var regexpGroup = lazy.Regexp(`\(\.[*+]\)`)

// publishAliases finds the aliases of Vite, Vitest, webpack, Rollup and Jest below n: the value of a key or of
// a variable that is named for them.
func (x *extractor) publishAliases(n syntax.Node) {
	name, value := propertyName(n.Field("key")), n.Field("value")
	if n.Kind() == "variable_declarator" {
		name = n.Field("name").Text()
	}
	if name != "alias" && name != "aliases" && name != "moduleNameMapper" {
		for child := range n.Children() {
			x.publishAliases(child)
		}
		return
	}
	for entry := range value.Children() {
		if entry.Kind() == "pair" {
			publishAlias(x.Facts, propertyName(entry.Field("key")), name == "moduleNameMapper", joinedStrings(entry.Field("value")))
			continue
		}
		find, replacement := n.Absent(), n.Absent()
		for pair := range entry.Children() {
			switch propertyName(pair.Field("key")) {
			case "find":
				find = pair.Field("value")
			case "replacement":
				replacement = pair.Field("value")
			}
		}
		if find.Kind() == "regex" {
			publishAlias(x.Facts, find.Field("pattern").Text(), true, joinedStrings(replacement))
		} else if find.OK() {
			publishAlias(x.Facts, stringText(find), false, joinedStrings(replacement))
		}
	}
}

// joinedStrings reads path.resolve(__dirname, "src", "lib") and its like as "src/lib".
func joinedStrings(n syntax.Node) string {
	if n.Kind() == "string_fragment" {
		return n.Text()
	}
	joined := ""
	for child := range n.Children() {
		joined = path.Join(joined, joinedStrings(child))
	}
	return joined
}

// aliased returns the file that an alias of a folder, or of one above it, gives a specifier, or "".
func (m *modules) aliased(t *lang.Tree, dir, specifier string) string {
	patterns := map[string][]string{}
	for _, export := range t.Lookup(aliasKey + dir) {
		var a alias
		if json.Unmarshal(export.Value, &a) == nil {
			patterns[a.Pattern] = append(patterns[a.Pattern], a.Target)
		}
	}
	for _, target := range expand(patterns, specifier) {
		if file := m.locate(t, path.Join(dir, target)); file != "" {
			return file
		}
	}
	if dir == "." {
		return ""
	}
	return m.aliased(t, path.Dir(dir), specifier)
}
