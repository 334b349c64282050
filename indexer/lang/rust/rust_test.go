package rust_test

import (
	"testing"

	"mars/indexer/indextest"
	"mars/indexer/lang/rust"
	"mars/indexer/resolve/nominal"
)

func TestMarkers(t *testing.T) { indextest.RunMarkers(t, nominal.Family("rust", rust.Dialect())) }
