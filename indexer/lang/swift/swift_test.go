package swift_test

import (
	"testing"

	"mars/indexer/indextest"
	"mars/indexer/lang/nominal"
	"mars/indexer/lang/swift"
)

func TestMarkers(t *testing.T) { indextest.RunMarkers(t, nominal.Family("swift", swift.Dialect())) }
