package git

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// WriteBundle writes a git bundle of heads, the first as HEAD, less what base reaches. With no base it holds the whole
// history. It writes the header itself because `git bundle create` needs a ref, and making one would change the repo.
func (r Repo) WriteBundle(ctx context.Context, w io.Writer, heads []string, base string) error {
	header, revisions := "# v3 git bundle\n@object-format="+ObjectFormat(heads[0])+"\n", Lines(heads)
	if base != "" {
		header += "-" + base + " \n"
		revisions += "^" + base + "\n"
	}
	header += heads[0] + " HEAD\n"
	for i, head := range heads[1:] {
		header += fmt.Sprintf("%s refs/heads/other-%d\n", head, i+1)
	}
	if _, err := io.WriteString(w, header+"\n"); err != nil {
		return err
	}
	return r.Pack(ctx, Selection{Revisions: revisions}, w, "--stdout")
}

// ReadBundle adds the objects of a bundle file to the repo. It writes no ref.
func (r Repo) ReadBundle(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	bundle := bufio.NewReader(file)
	for line := ""; line != "\n"; { // an empty line ends the header
		if line, err = bundle.ReadString('\n'); err != nil {
			return fmt.Errorf("read the bundle's header: %w", err)
		}
	}
	return r.Unpack(ctx, bundle)
}

// Selection chooses objects as `git rev-list --objects` does.
type Selection struct {
	// Revisions has one revision on each line, with ^ before those whose history is left out.
	Revisions string
	// Options are more options for rev-list, such as --not --all.
	Options []string
}

// Pack runs `git pack-objects` with args on the selected objects. It fails if one is missing, unless the repo is a
// partial clone whose remote has promised it.
func (r Repo) Pack(ctx context.Context, objects Selection, stdout io.Writer, args ...string) error {
	list := append([]string{"rev-list", "--objects", "--missing=allow-promisor", "--stdin"}, objects.Options...)
	// Deltas that exist are copied. Looking for new ones would take most of the time.
	pack := append([]string{"-c", "pack.packSizeLimit=0", "pack-objects", "--quiet", "--delta-base-offset", "--window=0"}, args...)
	return pipe(
		func(w io.Writer) error { return r.Stream(ctx, strings.NewReader(objects.Revisions), w, list...) },
		func(list io.Reader) error { return r.Stream(ctx, list, stdout, pack...) },
	)
}

// CopyObjects adds the selected objects to another repo.
func (r Repo) CopyObjects(ctx context.Context, objects Selection, to Repo) error {
	return pipe(
		func(w io.Writer) error { return r.Pack(ctx, objects, w, "--stdout") },
		func(pack io.Reader) error { return to.Unpack(ctx, pack) },
	)
}

// pipe runs write and read side by side. If one fails, the other usually fails because of it, so both are reported.
func pipe(write func(io.Writer) error, read func(io.Reader) error) error {
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	written := make(chan error)
	go func() { written <- errors.Join(write(w), w.Close()) }()
	err = errors.Join(read(r), r.Close())
	return errors.Join(<-written, err)
}

// looseLimit is git's own default for transfer.unpackLimit.
const looseLimit = 100

// Unpack adds a pack's objects to the repo as a fetch does: a few become loose objects, which git's housekeeping
// packs in time, and only many stay a pack.
func (r Repo) Unpack(ctx context.Context, pack io.Reader) error {
	buffered := bufio.NewReader(pack)
	header, err := buffered.Peek(12)
	if err != nil {
		return fmt.Errorf("read the pack's header: %w", err)
	}
	if binary.BigEndian.Uint32(header[8:]) < looseLimit {
		return r.Stream(ctx, buffered, nil, "unpack-objects", "-q")
	}
	return r.Stream(ctx, buffered, nil, "index-pack", "--stdin", "--fix-thin")
}

// Redirect returns a Repo that reads r's objects but writes new ones to the folder objects, which it makes.
func (r Repo) Redirect(ctx context.Context, objects string) (Repo, error) {
	own, err := r.Text(ctx, "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err != nil {
		return r, err
	}
	for _, name := range []string{"info", "pack"} {
		if err := os.MkdirAll(filepath.Join(objects, name), 0o700); err != nil {
			return r, err
		}
	}
	err = os.WriteFile(filepath.Join(objects, "info", "alternates"), []byte(Quote(own)+"\n"), 0o600)
	return r.WithEnv("GIT_OBJECT_DIRECTORY=" + objects), err
}
