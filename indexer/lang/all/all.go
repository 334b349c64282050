// Package all gathers the languages that mars reads, so that package indexer need import none of them.
//
// Each has one file here, whose init calls add. Languages that can name each other's symbols, such as Java and Kotlin, are added
// together as one family.
package all

import (
	"slices"
	"strings"

	"mars/indexer/lang"
)

var languages []lang.Language

func add(l lang.Language) { languages = append(languages, l) }

// Languages returns every language, by name. The first to match a path reads it.
func Languages() []lang.Language {
	return slices.SortedFunc(slices.Values(languages), func(a, b lang.Language) int {
		return strings.Compare(a.Name(), b.Name())
	})
}
