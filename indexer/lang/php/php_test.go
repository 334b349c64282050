package php_test

import (
	"testing"

	"mars/indexer/indextest"
	"mars/indexer/lang/php"
	"mars/indexer/resolve/nominal"
)

func TestMarkers(t *testing.T) { indextest.RunMarkers(t, nominal.Family("php", php.Dialect())) }

func TestDamagedSourceIsIndexed(t *testing.T) {
	indextest.RunDamaged(t, nominal.Family("php", php.Dialect()))
}
