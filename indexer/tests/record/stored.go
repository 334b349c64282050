package record

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"mars/indexer/change"
	"mars/indexer/graph"
	"mars/indexer/tests"
	"mars/internal/home"
)

// Path is where a repo's recording is kept, unless the user names a file.
func Path(h home.Home, repoID string) string {
	return filepath.Join(h.RepoDir(repoID), "tests.recording")
}

// Load reads a recording from a file. The error is fs.ErrNotExist if there is none.
func Load(file string) (*Recording, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return Decode(f)
}

// Save replaces a file with the recording in one step, making its folder if need be.
func (rec *Recording) Save(file string) error {
	packed, err := rec.Encode()
	if err != nil {
		return err
	}
	return home.WriteFile(file, packed)
}

// Stored is a recording in a file, which is read when a change needs it. If the file is missing or unusable, the graph decides.
type Stored struct {
	File string
	// Unused, if set, is told why the file could not be used.
	Unused func(error)
}

// Pick implements tests.Recording.
func (s Stored) Pick(ctx context.Context, r graph.Reader, changes []change.File, byGraph tests.GraphFunc) (tests.Picks, bool, error) {
	rec, err := Load(s.File)
	if err == nil {
		return rec.Pick(ctx, r, changes, byGraph)
	}
	if s.Unused != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%s: %w", s.File, err)
		}
		s.Unused(err)
	}
	return tests.Picks{}, false, nil
}
