package swift_test

import (
	"testing"

	"mars/indexer/indextest"
	"mars/indexer/lang/swift"
	"mars/indexer/resolve/nominal"
)

func TestMarkers(t *testing.T) { indextest.RunMarkers(t, nominal.Family("swift", swift.Dialect())) }
