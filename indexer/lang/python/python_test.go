package python_test

import (
	"testing"

	"mars/indexer/indextest"
	"mars/indexer/lang/python"
)

func TestMarkers(t *testing.T) { indextest.RunMarkers(t, python.New()) }

func TestDamagedSource(t *testing.T) { indextest.RunDamaged(t, python.New()) }
