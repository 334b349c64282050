package truth

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

func init() {
	makers["rust"] = maker{programs: []string{"rust-analyzer"}, extensions: []string{".rs"}, find: findInRust}
}

// lsifEntry is a vertex or an edge of the Language Server Index Format.
type lsifEntry struct {
	ID, InV, OutV          int
	InVs                   []int
	Label, URI, Identifier string
	Start                  struct{ Line, Character int }
}

// lsifPlace is where a name starts. Lines count from 0, and characters are those of UTF-16.
type lsifPlace struct {
	path            string
	line, character int
}

// lsifIndex says what rust-analyzer takes each name in the checkout to mean. A meaning is the id of a result set.
type lsifIndex struct {
	meanings map[lsifPlace]int
	monikers map[int]string // by meaning, such as shop::impl::Item::From<u32>::from
	paths    []string
}

var (
	rustName      = regexp.MustCompile(`(\bfn\s+)?\b(?:r#)?([\pL_][\pL\pN_]*)(\s*\(|::<)?`)
	typeArguments = regexp.MustCompile(`<[^<>]*>`)
)

// findInRust asks rust-analyzer what each name means, and takes one for a call if a parenthesis follows it. A call that has no
// meaning there is not judged: it is in a comment, in a macro's definition, or in code that a cfg attribute switches off.
func findInRust(ctx context.Context, c checkout, f *facts) error {
	output, err := c.run(ctx, "rust-analyzer", "lsif", ".")
	if err != nil {
		return err
	}
	index, err := readLSIF(output, c)
	if err != nil {
		return err
	}
	f.checked = index.paths
	for _, path := range index.paths {
		lines, err := c.lines(path)
		if err != nil {
			return err
		}
		for i, line := range lines {
			for _, m := range rustName.FindAllStringSubmatchIndex(line, -1) {
				name, declared, called, site := line[m[4]:m[5]], m[2] >= 0, m[6] >= 0, at(path, i+1)
				before := strings.TrimSuffix(line[:m[4]], "r#")
				meaning, known := index.meanings[lsifPlace{path, i, len(utf16.Encode([]rune(before)))}]
				id := strconv.Itoa(meaning)
				method, inImpl := traitMethod(index.monikers[meaning])
				switch {
				case declared && known:
					if f.functions[id] = (declaration{path, i + 1, name}); inImpl {
						f.overrides[id] = []string{method}
					}
				case called && known:
					if f.calls[id] = append(f.calls[id], site); !inImpl {
						f.mentions[method] = append(f.mentions[method], site)
					}
				case known: // it is passed as a value, or to a macro that may call it
					f.mentions[id] = append(f.mentions[id], site)
				case called && !declared:
					f.unjudged[name] = append(f.unjudged[name], site)
				}
			}
		}
	}
	return nil
}

// traitMethod returns the end of a moniker, which is Trait::method both for a trait's method and for one that implements it.
func traitMethod(moniker string) (method string, inImpl bool) {
	for typeArguments.MatchString(moniker) {
		moniker = typeArguments.ReplaceAllString(moniker, "")
	}
	parts := strings.Split(moniker, "::")
	return strings.Join(parts[max(0, len(parts)-2):], "::"), strings.Contains(moniker, "::impl::")
}

func readLSIF(output string, c checkout) (*lsifIndex, error) {
	index := &lsifIndex{meanings: map[lsifPlace]int{}, monikers: map[int]string{}}
	vertices, next := map[int]*lsifEntry{}, map[int]int{}
	var contents []*lsifEntry
	for line := range strings.Lines(output) {
		e := &lsifEntry{}
		if err := json.Unmarshal([]byte(line), e); err != nil {
			return nil, fmt.Errorf("read what rust-analyzer printed: %w", err)
		}
		switch {
		case e.Label == "contains":
			contents = append(contents, e)
		case e.Label == "next":
			next[e.OutV] = e.InV
		case e.Label == "moniker" && vertices[e.InV] != nil:
			index.monikers[e.OutV] = vertices[e.InV].Identifier
		case e.Label == "document", e.Label == "range", e.Identifier != "":
			vertices[e.ID] = e
		}
	}
	for _, e := range contents {
		uri, err := url.Parse(vertices[e.OutV].URI)
		if err != nil {
			return nil, err
		}
		if path, ok := c.relative(uri.Path); ok {
			index.paths = append(index.paths, path)
			for _, id := range e.InVs {
				index.meanings[lsifPlace{path, vertices[id].Start.Line, vertices[id].Start.Character}] = next[id]
			}
		}
	}
	return index, nil
}
