package scan

import (
	"os"
	"path/filepath"
	"testing"

	"mars/internal/testenv"
)

func TestReadFollowsNoLinkOnTheWay(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testenv.Must(t, err)
	testenv.Must(t, os.Mkdir(dir+"/real", 0o700))
	testenv.Must(t, os.WriteFile(dir+"/real/a.go", []byte("x"), 0o600))
	testenv.Must(t, os.Symlink("real", dir+"/link"))
	if text, _, err := Read(dir+"/real/a.go", 10); err != nil || string(text) != "x" {
		t.Fatalf("the real path gave %q, %v", text, err)
	}
	if text, _, err := Read(dir+"/link/a.go", 10); err == nil {
		t.Errorf("read %q through a link", text)
	}
}
