package git

import (
	"os"
	"strings"
	"testing"

	"mars/internal/failure"
)

func TestAGitThatIsTooOldIsRefused(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	for version, accepted := range map[string]bool{
		"1.99.0": false, "2.31.8": false, "2.32.0": true, "2.39.3 (Apple Git-146)": true, "3.0.0": true,
	} {
		if err := os.WriteFile(bin+"/git", []byte("#!/bin/sh\necho 'git version "+version+"'\n"), 0o755); err != nil {
			t.Fatal(err)
		}
		if _, err := Version(t.Context()); (err == nil) != accepted || err != nil && !strings.Contains(failure.Line(err), "2.32 or later") {
			t.Errorf("%s gave %v", version, err)
		}
	}
}
