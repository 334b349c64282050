// Package smoke tries the built-in roles on small throwaway repos, and judges what comes of it.
//
// A case is data: a repo, a task, and what a good outcome looks like. Only the first two reach the
// model. Each case also holds a known good solution, with which its own verdict is tested: it must
// fail a model that does nothing but claim success, and pass that solution. History makes cases of a
// repo's own commits instead, each judged by the tests that the commit came with.
package smoke

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/tools/txtar"

	"mars/internal/failure"
	"mars/protocol"
)

//go:embed cases projects
var data embed.FS

// Suites lists the suites. Each of the first three holds those before it, and the last stands apart,
// for a look after prompts have been tuned on the others.
var Suites = []string{"fast", "default", "full", heldOut}

const heldOut = "held-out"

// Case is one file of cases/. Its YAML header fills the exported fields, and its files go by prefix:
// repo/ is laid over the project in a first commit, change/ makes a second one, check/ is laid over
// the outcome for the check, and solution/ is the known good work.
type Case struct {
	Name        string `yaml:"-"`
	Role        string `yaml:"role"`
	ProjectType string `yaml:"project_type"`
	Suite       string `yaml:"suite"` // the smallest that holds it
	Task        string `yaml:"task"`
	// Needs names the programs that the case runs.
	Needs []string `yaml:"needs"`

	Dispositions []protocol.DispositionStatus `yaml:"dispositions"`
	// Reason holds patterns that the disposition's reason must all match.
	Reason   []*regexp.Regexp `yaml:"reason"`
	Requires []Artifact       `yaml:"requires"`
	// MayChange holds the globs of the paths that may change beside tickets and decisions, less Forbidden.
	MayChange []string `yaml:"may_change"`
	Forbidden []string `yaml:"forbidden"`
	// RecordedCheck is part of a command that the role must have recorded as a passing check.
	RecordedCheck string `yaml:"recorded_check"`
	// Check is a shell command that must pass on the outcome. In a case that judges a change, it
	// shows that the change is as sound or as faulty as the case takes it to be.
	Check string `yaml:"check"`

	Solution struct {
		Reason        string   `yaml:"reason"`
		RecordedCheck string   `yaml:"recorded_check"`
		Delete        []string `yaml:"delete"`
	} `yaml:"solution"`

	files map[string][]txtar.File // by prefix
	past  *pastCommit             // set for a case from a repo's history, which has no files
}

// Artifact is a file that the role must have written.
type Artifact struct {
	Path  string         `yaml:"path"` // a glob
	Holds *regexp.Regexp `yaml:"holds"`
}

// Cases returns the embedded cases, by name.
func Cases() ([]Case, error) {
	names, err := fs.Glob(data, "cases/*.txtar")
	cases := make([]Case, len(names))
	for i, name := range names {
		if cases[i], err = readCase(name); err != nil {
			return nil, fmt.Errorf("smoke case %s: %w", name, err)
		}
	}
	return cases, err
}

func readCase(name string) (Case, error) {
	c := Case{Name: strings.TrimSuffix(path.Base(name), ".txtar"), files: map[string][]txtar.File{}}
	text, err := data.ReadFile(name)
	if err != nil {
		return c, err
	}
	archive := txtar.Parse(text)
	header := yaml.NewDecoder(bytes.NewReader(archive.Comment))
	header.KnownFields(true)
	if err := header.Decode(&c); err != nil {
		return c, err
	}
	project, err := data.ReadFile("projects/" + c.ProjectType + ".txtar")
	c.files["repo"] = txtar.Parse(project).Files
	for _, file := range archive.Files {
		prefix, rest, _ := strings.Cut(file.Name, "/")
		c.files[prefix] = append(c.files[prefix], txtar.File{Name: rest, Data: file.Data})
	}
	return c, err
}

// Filter selects cases. An empty field selects all.
type Filter struct {
	Suite                      string
	Names, Roles, ProjectTypes []string
}

// Select returns the cases that a filter selects. Selecting none is an error, never a pass.
func Select(all []Case, f Filter) ([]Case, error) {
	if f.Suite != "" && !slices.Contains(Suites, f.Suite) {
		return nil, failure.New(failure.Usage, "unknown suite %q", f.Suite).Try("use one of %s", strings.Join(Suites, ", "))
	}
	selected := slices.DeleteFunc(slices.Clone(all), func(c Case) bool { return f.Suite != "" && !c.in(f.Suite) })
	for _, by := range []struct {
		what   string
		wanted []string
		of     func(Case) string
	}{
		{"case", f.Names, func(c Case) string { return c.Name }},
		{"role", f.Roles, func(c Case) string { return c.Role }},
		{"project type", f.ProjectTypes, func(c Case) string { return c.ProjectType }},
	} {
		var known []string
		for _, c := range all {
			known = append(known, by.of(c))
		}
		slices.Sort(known)
		for _, value := range by.wanted {
			if !slices.Contains(known, value) {
				return nil, failure.New(failure.Usage, "unknown %s %q", by.what, value).
					Try("use one of %s", strings.Join(slices.Compact(known), ", "))
			}
		}
		selected = slices.DeleteFunc(selected, func(c Case) bool { return len(by.wanted) > 0 && !slices.Contains(by.wanted, by.of(c)) })
	}
	if len(selected) == 0 {
		return nil, failure.New(failure.Usage, "no case fits all of these filters").Try("drop one, or use --suite full or held-out")
	}
	return selected, nil
}

func (c Case) in(suite string) bool {
	return c.Suite == suite || suite != heldOut && slices.Index(Suites, c.Suite) < slices.Index(Suites, suite)
}
