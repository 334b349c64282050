package kotlin_test

import (
	"testing"

	"mars/indexer/indextest"
	"mars/indexer/lang/java"
	"mars/indexer/lang/kotlin"
	"mars/indexer/resolve/nominal"
)

func TestMarkers(t *testing.T) {
	indextest.RunMarkers(t, nominal.Family("jvm", java.Dialect(), kotlin.Dialect()))
}
