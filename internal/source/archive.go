package source

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/lazy"
)

const (
	// listName is the archive's last entry, the Source itself as JSON.
	listName = "source.json"
	// maxHave keeps a request within one message. What a worker does not list is sent again.
	maxHave = 20_000
)

var fileName = lazy.Regexp(`^(pack-[0-9a-f]{40,64}\.(pack|idx)|lfs/[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{64})$`)

// shortName tells a repo's files apart by the end of their names, which hold a hash.
func shortName(name string) string { return name[len(name)-24:] }

// have lists the files that the mirror holds, for WriteArchive on another host.
func (m *Mirror) have() (have []string) {
	// A mirror that cannot be listed has nothing to offer.
	_ = fs.WalkDir(os.DirFS(m.files()), ".", func(name string, _ fs.DirEntry, _ error) error {
		if fileName().MatchString(name) {
			have = append(have, shortName(name))
		}
		return nil
	})
	return have[max(0, len(have)-maxHave):] // the packs come last
}

// WriteArchive writes the Source as a tar archive, without the files that the receiver has.
func (s Source) WriteArchive(w io.Writer, have []string) error {
	sent := map[string]bool{}
	for _, name := range have {
		sent[name] = true
	}
	archive := tar.NewWriter(w)
	for _, name := range s.files() {
		if sent[shortName(name)] {
			continue
		}
		sent[shortName(name)] = true
		if err := s.archiveFile(archive, name); err != nil {
			return err
		}
	}
	list, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return errors.Join(archiveEntry(archive, listName, int64(len(list)), bytes.NewReader(list)), archive.Close())
}

func (s Source) archiveFile(archive *tar.Writer, name string) error {
	file, err := os.Open(filepath.Join(s.Dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return archiveEntry(archive, name, info.Size(), file)
}

func archiveEntry(archive *tar.Writer, name string, size int64, content io.Reader) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o444}); err != nil {
		return err
	}
	_, err := io.Copy(archive, content)
	return err
}

// Receive asks another host for a Source. fetch gets what the mirror has, and calls add with the archive's file.
// Jobs that start together take turns, so that the files travel once.
func (m *Mirror) Receive(ctx context.Context, fetch func(have []string, add func(archive string) error) error) (s Source, err error) {
	err = m.exclusively(ctx, func() error {
		return fetch(m.have(), func(archive string) (err error) {
			if s, err = m.unpack(archive); err != nil {
				return fmt.Errorf("read the source's archive: %w", err)
			}
			return m.remember(s)
		})
	})
	return s, err
}

func (m *Mirror) unpack(path string) (Source, error) {
	s := Source{Dir: m.files()}
	file, err := os.Open(path)
	if err != nil {
		return s, err
	}
	defer file.Close()
	for archive := tar.NewReader(file); ; {
		header, err := archive.Next()
		switch {
		case err != nil:
			return s, err
		case header.Name == listName:
			if err := json.NewDecoder(archive).Decode(&s); err != nil {
				return s, err
			}
			return s, s.validate()
		case !fileName().MatchString(header.Name):
			return s, fmt.Errorf("it holds the unknown file %q", header.Name)
		}
		m.grew = true
		if err := place(filepath.Join(s.Dir, header.Name), archive); err != nil {
			return s, err
		}
	}
}

// validate checks the names from which paths are built.
func (s Source) validate() error {
	malformed := func(id string) bool { return len(id) < 40 || strings.Trim(id, "0123456789abcdef") != "" }
	if len(s.Repos) == 0 || slices.ContainsFunc(s.Repos, func(r Repo) bool {
		return slices.ContainsFunc(slices.Concat(r.Packs, r.LFS, []string{r.Commit}), malformed)
	}) {
		return errors.New("its list of files is malformed")
	}
	return nil
}
