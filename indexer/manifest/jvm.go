package manifest

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/net/html/charset"

	"mars/internal/lazy"
)

type coordinates struct {
	Group    string `xml:"groupId"`
	Artifact string `xml:"artifactId"`
	Version  string `xml:"version"`
}

type pomFile struct {
	coordinates
	Parent     coordinates `xml:"parent"`
	Properties struct {
		All []struct {
			XMLName xml.Name
			Value   string `xml:",chardata"`
		} `xml:",any"`
	} `xml:"properties"`
	Dependencies []coordinates `xml:"dependencies>dependency"`
	Managed      []coordinates `xml:"dependencyManagement>dependencies>dependency"`
}

func parsePOM(src []byte) (pom pomFile, err error) {
	decoder := xml.NewDecoder(bytes.NewReader(src))
	decoder.CharsetReader, decoder.Entity = charset.NewReaderLabel, xml.HTMLEntity
	return pom, decoder.Decode(&pom)
}

// pom reads a pom.xml. It takes the POMs in the folders above for its parents.
func (r *reading) pom(file string, src []byte) error {
	pom, err := parsePOM(src)
	if err != nil {
		return err
	}
	values := variables{"project.groupId": cmp.Or(pom.Group, pom.Parent.Group), "project.version": cmp.Or(pom.Version, pom.Parent.Version)}
	for _, source := range r.around(path.Dir(file), "pom.xml") {
		outer, _ := parsePOM(source) // it is reported when its own turn comes
		for _, property := range outer.Properties.All {
			values.offer(property.XMLName.Local, property.Value)
		}
	}
	r.offer(Maven, file, values.name("${project.groupId}", pom.Artifact), values.fill("${project.version}"))
	for _, d := range slices.Concat(pom.Dependencies, pom.Managed) {
		r.require(Maven, file, values.name(d.Group, d.Artifact), values.fill(d.Version))
	}
	return nil
}

// variables are the properties of a build.
type variables map[string]string

// offer sets a variable, unless a nearer file has.
func (v variables) offer(name, value string) { v[name] = cmp.Or(v[name], strings.TrimSpace(value)) }

// fill replaces the variables in a text. It returns "" if one of them is unknown.
func (v variables) fill(text string) string {
	const maxNesting, maxBytes = 8, 1000
	for range maxNesting {
		known := true
		text = os.Expand(text, func(name string) string {
			known = known && v[name] != ""
			return v[name]
		})
		if !known || len(text) > maxBytes {
			break
		}
		if !strings.Contains(text, "$") {
			return strings.TrimSpace(text)
		}
	}
	return ""
}

func (v variables) name(group, artifact string) string {
	if group, artifact = v.fill(group), v.fill(artifact); group == "" || artifact == "" {
		return ""
	}
	return group + ":" + artifact
}

var (
	gradleComment    = lazy.Regexp(`(?m)^\s*//.*$`)
	gradleAssignment = lazy.Regexp(`(?m)^\s*(?:(?:val|var|def)\s+|ext\.)?([\w.]+)(?:\s*=\s*|\s+)["']([^"'\n]*)["']`)
	gradleProperty   = lazy.Regexp(`(?m)^\s*([\w.]+)\s*[=:]\s*(\S+)`)
	gradleNotation   = lazy.Regexp(`["']([\w.-]+):([\w.-]+)(?::([^"':@\s]+))?[^"'\s]*["']`)
	gradleNamedParts = lazy.Regexp(
		`group\s*[:=]\s*["']([\w.-]+)["']\s*,\s*name\s*[:=]\s*["']([\w.-]+)["'](?:\s*,\s*version\s*[:=]\s*["']([^"']+)["'])?`)
)

// gradle reads what a build script or a version catalog writes out. Settings and properties are read with the scripts below them.
func (r *reading) gradle(file string, src []byte) error {
	if path.Ext(file) == ".toml" {
		return r.versionCatalog(file, src)
	}
	if !strings.HasPrefix(path.Base(file), "build.") {
		return nil
	}
	dir, values := path.Dir(file), variables{}
	for _, script := range r.around(dir, "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts") {
		for _, match := range gradleAssignment().FindAllSubmatch(script, -1) {
			values.offer(string(match[1]), string(match[2]))
		}
	}
	for _, properties := range r.around(dir, "gradle.properties") {
		for _, match := range gradleProperty().FindAllSubmatch(properties, -1) {
			values.offer(string(match[1]), string(match[2]))
		}
	}
	artifact := path.Base(dir)
	if dir == "." {
		artifact = values["rootProject.name"]
	}
	r.offer(Maven, file, values.name(values["group"], artifact), values.fill(values["version"]))
	script := gradleComment().ReplaceAllString(string(src), "")
	matches := slices.Concat(gradleNotation().FindAllStringSubmatch(script, -1), gradleNamedParts().FindAllStringSubmatch(script, -1))
	for _, match := range matches {
		r.require(Maven, file, match[1]+":"+match[2], values.fill(match[3]))
	}
	return nil
}

func (r *reading) versionCatalog(file string, src []byte) error {
	var catalog struct{ Versions, Libraries tomlDependencies }
	if err := toml.Unmarshal(src, &catalog); err != nil {
		return err
	}
	for _, alias := range slices.Sorted(maps.Keys(catalog.Libraries)) {
		library := catalog.Libraries[alias]
		notation, isText := library.(string)
		if table, ok := library.(map[string]any); ok && !isText {
			version := cmp.Or(setting(library, "version"), setting(catalog.Versions[setting(table["version"], "ref")], "version"))
			notation = cmp.Or(setting(library, "module"), setting(library, "group")+":"+setting(library, "name")) + ":" + version
		}
		if parts := append(strings.Split(notation, ":"), ""); len(parts) > 2 {
			r.require(Maven, file, parts[0]+":"+parts[1], parts[2])
		}
	}
	return nil
}
