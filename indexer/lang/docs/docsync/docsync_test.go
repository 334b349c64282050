package docsync

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParse(t *testing.T) {
	a, b := "docs/a.md", "docs/b c.md"
	for name, c := range map[string]struct {
		source string
		want   []Doc
	}{
		"block comment":   {"/*\nMarsDocSync:\ndocs:\n- docs/a.md\n- docs/b c.md\n*/\npackage p", []Doc{{a, 4}, {b, 5}}},
		"line comments":   {"// Licence.\n\n// MarsDocSync:\n// docs:\n//   - ./docs/a.md#top\n//\n// - a note\npackage p", []Doc{{a, 5}}},
		"gofmt's spacing": {"// MarsDocSync:\n// docs:\n//\n//   - docs/a.md\npackage p", []Doc{{a, 4}}},
		"starred":         {"/**\n * MarsDocSync:\n * docs:\n * - \"docs/a.md\" */", []Doc{{a, 4}}},
		"shebang":         {"#!/bin/sh\n# MarsDocSync:\n# docs:\n# - docs\\a.md\nls", []Doc{{a, 4}}},
		"docstring":       {"\"\"\"Title.\n\nMarsDocSync:\ndocs:\n- docs/a.md\nMore text\n- x\n\"\"\"", []Doc{{a, 5}}},
		"inline":          {`/* MarsDocSync: ["docs/a.md", 'docs/b c.md'] */`, []Doc{{a, 1}, {b, 1}}},
		"inline, wrapped": {"// MarsDocSync: [\n//  \"docs/a.md\",\n// ]\n// text", []Doc{{a, 2}}},
		"html":            {"<!DOCTYPE html>\n<!-- MarsDocSync: [\"docs/a.md\"] -->", []Doc{{a, 2}}},
		"below code":      {"x = 1\n# MarsDocSync: [\"docs/a.md\"]", nil},
		"in a sentence":   {"// Write MarsDocSync: [\"docs/a.md\"] at the top.", nil},
		"empty":           {"// MarsDocSync: []", nil},
	} {
		for _, source := range []string{c.source, "\ufeff" + strings.ReplaceAll(c.source, "\n", "\r\n")} {
			if diff := cmp.Diff(c.want, Parse([]byte(source))); diff != "" {
				t.Errorf("%s: %q\n%s", name, source, diff)
			}
		}
	}
}
