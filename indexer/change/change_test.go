package change

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"mars/internal/testenv"
)

// summary gives each file as its path with + or - for added or deleted.
func summary(files []File) []string {
	var all []string
	for _, f := range files {
		switch {
		case f.Added:
			all = append(all, "+"+f.Path)
		case f.Deleted:
			all = append(all, "-"+f.Path)
		default:
			all = append(all, f.Path)
		}
	}
	return all
}

func TestParseNamesTheFiles(t *testing.T) {
	const hunk = "@@ -1 +1 @@\n-a\n+b\n"
	for name, c := range map[string]struct {
		diff string
		want []string
	}{
		"git":             {"diff --git a/x y.go b/x y.go\nindex 1..2\n--- a/x y.go\t\n+++ b/x y.go\t\n" + hunk, []string{"x y.go"}},
		"quoted":          {`diff --git "a/\303\251.go" "b/\303\251.go"` + "\nold mode 100644\nnew mode 100755\n", []string{"é.go"}},
		"no prefix":       {"diff --git a/x.go a/x.go\n--- a/x.go\n+++ a/x.go\n" + hunk, []string{"a/x.go"}},
		"mnemonic prefix": {"diff --git i/x.go w/x.go\n--- i/x.go\n+++ w/x.go\n" + hunk, []string{"x.go"}},
		"diff -u": {
			"--- x.go.orig\t2020-01-01\n+++ x.go\t2020-01-02\n" + hunk + "--- a/y.go\n+++ b/y.go\n" + hunk,
			[]string{"x.go", "y.go"},
		},
		"added, deleted": {
			"--- /dev/null\n+++ b/n.go\n@@ -0,0 +1 @@\n+a\n--- a/o.go\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n",
			[]string{"+n.go", "-o.go"},
		},
		"rename": {
			"diff --git a/old.go b/d/new.go\nsimilarity index 100%\nrename from old.go\nrename to d/new.go\n",
			[]string{"+d/new.go", "-old.go"},
		},
		"binary": {
			"diff --git a/i.png b/i.png\nnew file mode 100644\nBinary files /dev/null and b/i.png differ\n",
			[]string{"+i.png"},
		},
		"header look-alike": {"--- a/q.sql\n+++ b/q.sql\n@@ -1 +1 @@\n--- old comment\n+++ new\n", []string{"q.sql"}},
		"in an e-mail": {
			"Subject: x\n---\n x.go | 2\n\ndiff --git a/x.go b/x.go\n--- a/x.go\n+++ b/x.go\n" + hunk + "-- \n2.39\n",
			[]string{"x.go"},
		},
	} {
		for _, diff := range []string{c.diff, "\ufeff" + strings.ReplaceAll(c.diff, "\n", "\r\n")} {
			files, err := Parse(diff)
			if got := summary(files); err != nil || !slices.Equal(got, c.want) {
				t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
			}
		}
	}
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for diff, want := range map[string]string{
		"main.go":                           "no file header",
		"@@ -1 +1 @@\n-a\n+b\n":             "line 1 of the diff",
		"--- a/x\n+++ b/x\n@@ -a +1 @@\n+b": "line 3 of the diff",
	} {
		if _, err := Parse(diff); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want %q", diff, err, want)
		}
	}
}

func TestEitherVersionGivesTheOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var before, after []string
		var f File
		for i, op := range rapid.SliceOfN(rapid.SampledFrom([]byte(" -+=")), 1, 30).Draw(t, "ops") {
			text := strings.Repeat("x", i+1)
			if op == '=' || len(f.Hunks) == 0 { // a line outside every hunk
				before, after = append(before, text), append(after, text)
				f.Hunks = append(f.Hunks, Hunk{OldStart: len(before), NewStart: len(after)})
				continue
			}
			last := &f.Hunks[len(f.Hunks)-1]
			last.Lines = append(last.Lines, Line{op, text})
			if op != '+' {
				before = append(before, text)
			}
			if op != '-' {
				after = append(after, text)
			}
		}
		_, other, ok := f.Versions(Version{Lines: after}.Source())
		if !ok || !slices.Equal(other.Lines, before) {
			t.Fatalf("from the new version: %v %q, want %q", ok, other.Lines, before)
		}
		if len(after) > len(before) { // then the old version cannot pass for the new
			if _, other, ok = f.Versions(Version{Lines: before}.Source()); !ok || !slices.Equal(other.Lines, after) {
				t.Fatalf("from the old version: %v %q, want %q", ok, other.Lines, after)
			}
		}
	})
}

func TestVersionsOfADiffThatFitsNeitherSide(t *testing.T) {
	files, err := Parse("--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n")
	testenv.Must(t, err)
	if _, _, ok := files[0].Versions([]byte("a\nd\n")); ok {
		t.Error("the diff was fitted to a file that it does not describe")
	}
	here, other, ok := files[0].Versions([]byte("a\r\nc\r\n"))
	want := []Version{{[]string{"a", "c"}, []int{2}}, {[]string{"a", "b"}, []int{2}}}
	if diff := cmp.Diff(want, []Version{here, other}); !ok || diff != "" {
		t.Error(ok, diff)
	}
}

func TestSinceSeesEveryKindOfChangeAndWritesNothing(t *testing.T) {
	dir := testenv.Repo(t, map[string]string{
		"edited": "a\n", "staged": "a\n", "deleted": "a\n", "touched": "a\n", ".gitignore": "ignored\n",
	})
	testenv.Write(t, dir, map[string]string{"staged": "b\n"})
	testenv.Git(t, dir, "add", "staged")
	testenv.Write(t, dir, map[string]string{"edited": "b\n", "new/é 1": "", "ignored": ""})
	testenv.Must(t, os.Remove(filepath.Join(dir, "deleted")))
	testenv.Must(t, os.Chtimes(filepath.Join(dir, "touched"), time.Time{}, time.Unix(1, 0)))
	index, err := os.ReadFile(filepath.Join(dir, ".git", "index"))
	testenv.Must(t, err)

	files, err := Since(t.Context(), dir, "")
	testenv.Must(t, err)
	if diff := cmp.Diff([]string{"-deleted", "edited", "+new/é 1", "staged"}, summary(files)); diff != "" {
		t.Error(diff)
	}
	if after, _ := os.ReadFile(filepath.Join(dir, ".git", "index")); !slices.Equal(index, after) {
		t.Error("the index was rewritten")
	}
}

func TestSinceWithoutHistory(t *testing.T) {
	dir := testenv.Dir(t)
	testenv.Write(t, dir, map[string]string{"a": "", "b": ""})
	if _, err := Since(t.Context(), dir, ""); !errors.Is(err, ErrNoHistory) {
		t.Errorf("outside git: %v", err)
	}
	testenv.Git(t, dir, "init", "--quiet")
	testenv.Git(t, dir, "add", "a")
	if files, err := Since(t.Context(), dir, ""); err != nil || !slices.Equal(summary(files), []string{"+a", "+b"}) {
		t.Errorf("before the first commit: %q, %v", summary(files), err)
	}
	if _, err := Since(t.Context(), dir, "--output=x"); err == nil || !strings.Contains(err.Error(), "names no commit") {
		t.Errorf("an option as the ref: %v", err)
	}
}
