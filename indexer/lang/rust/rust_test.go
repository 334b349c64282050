package rust_test

import (
	"testing"

	"mars/indexer/indextest"
	"mars/indexer/lang/rust"
	"mars/indexer/lang/nominal"
)

func TestMarkers(t *testing.T) { indextest.RunMarkers(t, nominal.Family("rust", rust.Dialect())) }
