package csharp_test

import (
	"testing"

	"mars/indexer/indextest"
	"mars/indexer/lang/csharp"
	"mars/indexer/resolve/nominal"
)

func TestMarkers(t *testing.T) { indextest.RunMarkers(t, nominal.Family("csharp", csharp.Dialect())) }

func TestDamagedSourceIsIndexed(t *testing.T) {
	indextest.RunDamaged(t, nominal.Family("csharp", csharp.Dialect()))
}
