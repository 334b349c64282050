package typescript_test

import (
	"testing"

	"mars/indexer/indextest"
	"mars/indexer/lang/typescript"
)

func TestMarkers(t *testing.T) { indextest.RunMarkers(t, typescript.New()) }

func TestDamagedSource(t *testing.T) { indextest.RunDamaged(t, typescript.New()) }
