// Package lazy puts off work that would otherwise be done whenever the program starts.
package lazy

import (
	"regexp"
	"sync"
	"testing"
)

// Regexp is regexp.MustCompile for a package-level variable. Compiling all of mars's patterns would take a tenth of a short
// command's time, so each is compiled at its first use. In a test it is compiled at once, so that a bad one cannot hide.
func Regexp(pattern string) func() *regexp.Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	if testing.Testing() {
		compiled()
	}
	return compiled
}
