package rust_test

import (
	"testing"

	"mars/indexer/indextest"
	"mars/indexer/lang/nominal"
	"mars/indexer/lang/rust"
)

func TestMarkers(t *testing.T) { indextest.RunMarkers(t, nominal.Family("rust", rust.Dialect())) }
