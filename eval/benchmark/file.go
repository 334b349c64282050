package benchmark

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"mars/internal/failure"
	"mars/internal/home"
)

// Entry is a case as a person writes it. Repos are not resolved yet, and may be left to the flags.
type Entry struct {
	Case
	Repos []string
}

// ReadFile reads a YAML list of cases, keyed like the command's flags. A relative
// repo is relative to the file. A fault inside one case fails that case alone.
func ReadFile(path string, trials int) ([]Entry, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the cases: %w", err)
	}
	var nodes []yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(text)); err == nil; {
		var more []yaml.Node
		err = documents.Decode(&more)
		nodes = append(nodes, more...)
	}
	const shape = "write a YAML list, such as `- {case: one, changed-paths: [a.go], expected-tests: [a_test.go]}`"
	if !errors.Is(err, io.EOF) {
		if bytes.ContainsAny(text, "\t\u00a0") {
			return nil, failure.New(failure.Refused, "%s: %w", path, err).Try("replace its tabs and no-break spaces with plain spaces")
		}
		return nil, failure.New(failure.Refused, "%s: %w", path, err).Try(shape)
	}
	if len(nodes) == 0 {
		return nil, failure.New(failure.Refused, "%s has no cases", path).Try(shape)
	}
	entries := make([]Entry, len(nodes))
	for i, node := range nodes {
		e := &entries[i]
		e.Name, e.Trials = fmt.Sprint("case-", i+1), trials
		if err := e.read(node); err != nil {
			e.Err = fmt.Errorf("%s, the case at line %d: %w", path, node.Line, err)
		}
		for j, dir := range e.Repos {
			e.Repos[j] = home.PathFrom(filepath.Dir(path), dir)
		}
	}
	return entries, nil
}

func (e *Entry) read(node yaml.Node) (err error) {
	var fields map[string]yaml.Node
	if err := node.Decode(&fields); err != nil {
		return err
	}
	lists := map[string]*[]string{
		"changed-paths": &e.Changed, "expected-files": &e.Expected.Files, "expected-tests": &e.Expected.Tests, "expected-docs": &e.Expected.Docs,
	}
	for key, value := range fields {
		var words []string
		var text string
		isScalar := value.Decode(&text) == nil
		if !isScalar && value.Decode(&words) != nil {
			err = errors.Join(err, fmt.Errorf("%s must be a value or a list of paths", key))
		}
		switch name := strings.ReplaceAll(strings.TrimPrefix(key, "--"), "_", "-"); {
		case lists[name] != nil:
			*lists[name] = append(words, strings.Split(text, ",")...)
		case name == "repo" && text == "":
			e.Repos = words
		case name == "repo":
			e.Repos = []string{text}
		case name == "case" && text != "":
			e.Name = text
		case name == "trials" && isScalar && text == "":
		case name == "trials":
			if e.Trials, _ = strconv.Atoi(text); e.Trials < 1 || e.Trials > MaxTrials {
				err = errors.Join(err, fmt.Errorf("trials must be from 1 to %d, not %q", MaxTrials, text))
			}
		case name == "case":
			err = errors.Join(err, errors.New("case must be a name"))
		default:
			const keys = "case, repo, trials, changed-paths, expected-files, expected-tests or expected-docs"
			err = errors.Join(err, fmt.Errorf("unknown key %q: use %s", key, keys))
		}
	}
	return err
}
