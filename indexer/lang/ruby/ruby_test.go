package ruby_test

import (
	"testing"

	"mars/indexer/indextest"
	"mars/indexer/lang/ruby"
	"mars/indexer/resolve/nominal"
)

func TestMarkers(t *testing.T) { indextest.RunMarkers(t, nominal.Family("ruby", ruby.Dialect())) }

func TestDamagedSourceIsIndexed(t *testing.T) {
	indextest.RunDamaged(t, nominal.Family("ruby", ruby.Dialect()))
}
