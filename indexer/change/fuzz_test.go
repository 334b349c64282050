package change

import (
	"slices"
	"strings"
	"testing"
)

// FuzzParse checks that any text gives an error or well-formed files, whose hunks can be fitted to any source.
func FuzzParse(f *testing.F) {
	for _, diff := range []string{
		"--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n",
		"--- x\t2020-01-01\r\n+++ x\t2020-01-02\r\n@@ -0,0 +1 @@\r\n+a\r\n\\ No newline at end of file\r\n",
		"diff --git a/x b/y\nrename from x\nrename to y\n",
		"diff --git \"a/\\303\\251\" \"b/\\303\\251\"\nnew file mode 100644\nBinary files differ\n",
		"diff --git a/x b/x\ndeleted file mode 100644\n--- a/x\n+++ /dev/null\n@@ -1,2 +0,0 @@\n--- a\n-c\n",
		"--- a/x\n+++ b/x\n@@ -9223372036854775807,9223372036854775807 +1 @@\n a\n@@ -1 +1 @@\n\n",
		"diff --git \nrename from \nrename to y\n",
		"diff --git a/x b/x\nrename from \nrename to y\n",
		"@@ -1 +1 @@\n",
	} {
		f.Add(diff, "a\nc\n")
	}
	f.Fuzz(func(t *testing.T, diff, source string) {
		files, err := Parse(diff)
		if err != nil {
			return
		}
		if len(files) == 0 && strings.TrimSpace(diff) != "" {
			t.Fatal("text that names no file was taken for an empty change")
		}
		for i, file := range files {
			if file.Path == "" || i > 0 && files[i-1].Path >= file.Path {
				t.Fatalf("paths must be named, sorted and distinct: %+v", files)
			}
			here, other, ok := file.Versions([]byte(source))
			if ok && len(here.Lines)-len(here.Changed) != len(other.Lines)-len(other.Changed) {
				t.Fatalf("the versions do not share their unchanged lines: %+v and %+v", here, other)
			}
			for _, v := range []Version{here, other} {
				if n := len(v.Changed); ok && n > 0 && (!slices.IsSorted(v.Changed) || v.Changed[0] < 1 || v.Changed[n-1] > len(v.Lines)) {
					t.Fatalf("changed lines %v of %d", v.Changed, len(v.Lines))
				}
			}
		}
	})
}
