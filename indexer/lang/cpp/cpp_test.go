package cpp_test

import (
	"testing"

	"mars/indexer/indextest"
	"mars/indexer/lang/cpp"
	"mars/indexer/resolve/nominal"
)

func TestMarkers(t *testing.T) { indextest.RunMarkers(t, nominal.Family("c", cpp.Dialect())) }
