package swift_test

import (
	"testing"

	"mars/indexer/indextest"
	"mars/indexer/lang/swift"
	"mars/indexer/resolve/nominal"
)

func TestMarkers(t *testing.T) { indextest.RunMarkers(t, nominal.Family("swift", swift.Dialect())) }

func FuzzExtract(f *testing.F) {
	indextest.FuzzExtract(f, nominal.Family("swift", swift.Dialect()), []string{"Sources/A/a.swift", "Tests/ATests/a.swift"}, "testdata/*.txtar")
}
