package tests

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"mars/internal/failure"
	"mars/internal/lazy"
	filenames "mars/internal/tree"
)

// ConfigFile is where a repo says what mars cannot work out about its tests.
const ConfigFile = ".harness/tests.yaml"

const maxConfigBytes = 1 << 20

type config struct {
	// Command replaces the runner's command. See command.go.
	Command string `yaml:"command"`
	// Always names tests that every change runs, and Ignore those that none does.
	Always patterns `yaml:"always"`
	Ignore patterns `yaml:"ignore"`
	Rules  []rule   `yaml:"rules"`
}

// rule says which tests a change to some files needs. Run may also be the one word all or none.
type rule struct {
	Changed patterns `yaml:"changed"`
	Run     patterns `yaml:"run"`
}

func (r rule) runs(word string) bool { return len(r.Run) == 1 && strings.EqualFold(r.Run[0], word) }

// patterns are paths, folders or globs, from the repo's root.
type patterns []string

// UnmarshalYAML takes one pattern as well as a list.
func (p *patterns) UnmarshalYAML(node *yaml.Node) error {
	list := []string{node.Value}
	if node.Kind != yaml.ScalarNode {
		if err := node.Decode(&list); err != nil {
			return err
		}
	}
	*p = patterns{}
	for _, typed := range list {
		pattern := path.Clean(strings.TrimLeft(strings.ReplaceAll(strings.TrimSpace(typed), `\`, "/"), "/"))
		if strings.TrimSpace(typed) == "" || !doublestar.ValidatePattern(pattern) || within(pattern, "..") {
			return fmt.Errorf("line %d: %q is neither a path in the repo nor a glob", node.Line, typed)
		}
		*p = append(*p, pattern)
	}
	return nil
}

func (p patterns) match(file string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool { return matches(pattern, file) })
}

// matches tries the pattern as a plain path first, so that app/[id] means that folder.
func matches(pattern, file string) bool {
	return within(file, pattern) || doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**/*", file)
}

var unknownKey = lazy.Regexp(`field (.*) not found in type \S+`)

func readConfig(settings fs.FS) (c config, err error) {
	info, err := fs.Stat(settings, ConfigFile)
	if err != nil {
		entries, _ := fs.ReadDir(settings, path.Dir(ConfigFile)) // most repos have no such folder
		for _, entry := range entries {
			if misnamed := path.Join(path.Dir(ConfigFile), entry.Name()); filenames.SameName(misnamed, ConfigFile) {
				return c, failure.New(failure.Refused, "%s is not read", misnamed).Try("rename it to %s", ConfigFile)
			}
		}
		return c, nil
	}
	if !info.Mode().IsRegular() || info.Size() > maxConfigBytes {
		return c, failure.New(failure.Refused, "%s must be a file of at most 1 MiB", ConfigFile)
	}
	text, err := fs.ReadFile(settings, ConfigFile)
	if err != nil {
		return c, err
	}
	if err := c.decode(text); err != nil {
		message := unknownKey().ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "), "unknown key $1")
		return c, failure.New(failure.Refused, "%s: %s", ConfigFile, strings.TrimPrefix(message, "unmarshal errors:\n  ")).
			Try("the keys are command, always, ignore and rules, each rule with changed and run; " +
				"indent with spaces, and quote a value that starts with * or {")
	}
	return c, nil
}

func (c *config) decode(text []byte) error {
	text = bytes.ReplaceAll(text, []byte("\u00a0"), []byte(" ")) // text copied from a web page has no-break spaces
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(c); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var second *struct{}
	if err := decoder.Decode(&second); second != nil || err != nil && !errors.Is(err, io.EOF) {
		return errors.New("it holds more than one YAML document")
	}
	c.Command = strings.TrimSpace(c.Command)
	for i, r := range c.Rules {
		if len(r.Changed) == 0 || r.Run == nil {
			return fmt.Errorf("rule %d needs both changed and run", i+1)
		}
		// Such a pattern would match nothing, and the rule would be lost without a word.
		if j := slices.IndexFunc(r.Changed, func(p string) bool { return strings.ContainsAny(p, "“”‘’") || p[0] == '!' }); j >= 0 {
			return fmt.Errorf("rule %d: %s has curly quotes or starts with !, and neither has a meaning here", i+1, r.Changed[j])
		}
	}
	return nil
}
