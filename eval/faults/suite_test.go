package main

import (
	"os"
	"testing"

	"mars/internal/testenv"
)

func TestASuiteWritesToItsCheckoutAndNotBesideIt(t *testing.T) {
	testenv.Need(t, "bwrap")
	s, outside := suite{checkout: t.TempDir(), timeout: testenv.Patience}, t.TempDir()
	output, passed, err := s.confined(t.Context(), `touch made "$TMPDIR/made" && ! touch `+outside+`/made`)
	testenv.Must(t, err)
	if _, err := os.Stat(s.checkout + "/made"); err != nil || !passed {
		t.Errorf("the suite printed %q, and its own file gives %v", output, err)
	}
}
