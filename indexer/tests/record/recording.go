// Package record learns what each test file executes and opens, and chooses tests from that.
//
// A [Recorder] adds a collector to each command that runs the suite. The collectors (in collectors/) write
// traces, which become a [Recording]: for each function, a hash of its text and the test files that ran
// it, and for each other file, its git id and the test files that opened it. A recording holds all that a
// comparison needs, so it works in a shallow clone that lacks the recorded commit.
//
// [Recording.Pick] relies on one fact: a test that touched nothing that differs from the recorded tree
// still runs as it did then. So it takes the tests that touched a difference, whether that comes from the
// change in question or from a commit since the recording. Say test_cart ran total() when recorded, and a
// later commit made total() call tax(). An edit of tax() then selects test_cart, because total() differs.
//
// A recording speaks only of what it saw. The graph decides for everything else: code outside function
// bodies, new and deleted files, functions that no test ran, work behind a cache, and tests that failed or
// used another process. So the package errs by choosing too many tests.
package record

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
)

// formatVersion changes whenever hashes or fields change their meaning. A recording is a cache, so it is never migrated.
const formatVersion = 1

// maxBytes bounds the unpacked size of a recording. One of 100,000 functions takes about 10 MB.
const maxBytes = 512 << 20

// A Recording says what each test file executed and opened in one run of the suite.
type Recording struct {
	Version int    `json:"version"`
	Commit  string `json:"commit"` // HEAD at the time; empty before the first commit
	Tests   []Test `json:"tests"`
	// Files holds every file of the tree, by path.
	Files map[string]*File `json:"files"`
	// Sets holds each distinct set of tests once. The first is empty.
	Sets []testSet `json:"sets"`
	// Unrecorded lists the folders with a suite whose test files mars does not know, such as one in Elixir.
	Unrecorded []string `json:"unrecorded,omitempty"`
}

// Test is a test file that ran under a collector.
type Test struct {
	Path string `json:"path"`
	// Partial says why the test may depend on more than was seen. It is empty if the trace is complete.
	Partial string `json:"partial,omitempty"`
}

// PartialTests returns the tests whose traces are incomplete.
func (rec *Recording) PartialTests() []Test {
	return slices.DeleteFunc(slices.Clone(rec.Tests), func(t Test) bool { return t.Partial == "" })
}

// File is one file of the recorded tree.
type File struct {
	ID          string `json:"id"` // as git hashes it; empty if the file changed during the run
	Uncommitted bool   `json:"uncommitted,omitempty"`
	Readers     setID  `json:"readers,omitempty"` // the tests that opened it
	// ReadIn lists the language families in which Readers is known to be complete.
	ReadIn []string `json:"read_in,omitempty"`

	// The rest is set for source that some test loaded or ran. See shape for the hashes.
	Users     setID               `json:"users,omitempty"`
	Outline   uint64              `json:"outline,omitempty"`
	TopLevel  uint64              `json:"top_level,omitempty"`
	Functions map[string]Function `json:"functions,omitempty"` // only those that ran
}

// Function is a function that ran.
type Function struct {
	Hash  uint64 `json:"hash"`
	Tests setID  `json:"tests"`
	// Cached means that tests may use its result without running it, so Tests may be too few.
	Cached bool `json:"cached,omitempty"`
}

// setID is a position in Recording.Sets.
type setID uint32

// testSet has one bit for each position in Recording.Tests.
type testSet []byte

func (s *testSet) add(test int) {
	if missing := test/8 + 1 - len(*s); missing > 0 {
		*s = append(*s, make([]byte, missing)...)
	}
	(*s)[test/8] |= 1 << (test % 8)
}

// testsIn yields the paths of the tests in a set.
func (rec *Recording) testsIn(id setID) iter.Seq[string] {
	return func(yield func(string) bool) {
		set := rec.Sets[id]
		for i, test := range rec.Tests[:min(len(rec.Tests), 8*len(set))] {
			if set[i/8]&(1<<(i%8)) != 0 && !yield(test.Path) {
				return
			}
		}
	}
}

// Encode returns the recording as gzipped JSON.
func (rec *Recording) Encode() ([]byte, error) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(writer).Encode(rec), writer.Close())
	return packed.Bytes(), err
}

// ErrUnusable means that a file is not a recording that this version of mars can use.
var ErrUnusable = errors.New("not a usable recording")

// Decode reads what Encode wrote.
func Decode(packed io.Reader) (*Recording, error) {
	reader, err := gzip.NewReader(packed)
	if err != nil {
		return nil, fmt.Errorf("%w: it is not a file that `mars test --record` wrote", ErrUnusable)
	}
	text, err := io.ReadAll(io.LimitReader(reader, maxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%w: it is damaged or cut short", ErrUnusable)
	}
	if len(text) > maxBytes {
		return nil, fmt.Errorf("%w: it unpacks to more than %d MB", ErrUnusable, maxBytes>>20)
	}
	rec := &Recording{}
	err = json.Unmarshal(text, rec)
	switch {
	case rec.Version != 0 && rec.Version != formatVersion:
		return nil, fmt.Errorf("%w: another version of mars wrote it", ErrUnusable)
	case err != nil || rec.Version == 0 || !rec.consistent():
		return nil, fmt.Errorf("%w: its content is not that of a recording", ErrUnusable)
	}
	return rec, nil
}

// consistent reports whether every set that the recording refers to exists.
func (rec *Recording) consistent() bool {
	for _, file := range rec.Files {
		if file == nil {
			return false
		}
		ids := []setID{file.Readers, file.Users}
		for _, function := range file.Functions {
			ids = append(ids, function.Tests)
		}
		if int(slices.Max(ids)) >= len(rec.Sets) {
			return false
		}
	}
	return len(rec.Sets) > 0
}
