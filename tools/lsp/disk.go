package lsp

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"mars/internal/failure"
)

const (
	// maxEntries bounds a walk of the tree.
	maxEntries = 500_000
	// Past maxEdits changed files, or maxDocuments open ones, a new server is the quicker way.
	maxEdits     = 50
	maxDocuments = 1000
	// clockTick is the coarsest step of a file system's time stamps.
	clockTick = 2 * time.Second
)

// walk visits the files that are the repo's own: none in a hidden folder, an installed
// package or a cache. Files that git ignores count, since generated code is compiled too.
func walk(ctx context.Context, root string, visit func(name string)) error {
	seen := 0
	for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		entries, _ := os.ReadDir(filepath.Join(root, dir)) // what is gone or closed, no server reads either
		if seen += len(entries); seen > maxEntries {
			return failure.New(failure.Refused, "%s holds more than %d files", root, maxEntries).Try("point --repo at one project")
		}
		if dir != "." && slices.ContainsFunc(entries, marksForeignFolder) {
			continue
		}
		for _, entry := range entries {
			switch name := entry.Name(); {
			case !entry.IsDir():
				visit(path.Join(dir, name))
			case !strings.HasPrefix(name, ".") && name != "node_modules":
				queue = append(queue, path.Join(dir, name))
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

func marksForeignFolder(entry fs.DirEntry) bool {
	return entry.Name() == "pyvenv.cfg" || entry.Name() == "CACHEDIR.TAG"
}

// snapshot tells one state of a server's files from another.
type snapshot map[string]stamp

type stamp struct {
	size, modified, changed int64
	// recent files could be written again within one tick, so their content is compared too.
	recent  bool
	content string
}

func (s stamp) sameStat(other stamp) bool {
	return s.size == other.size && s.modified == other.modified && s.changed == other.changed
}

// scan stamps the files that a server reads, anywhere in the repo: a project may import from its neighbours.
func scan(ctx context.Context, root string, pr project, before snapshot) (snapshot, error) {
	now := snapshot{}
	lastTick := time.Now().Add(-clockTick).UnixNano()
	visit := func(name string) {
		var stat unix.Stat_t
		if !pr.server.handles(name) && !pr.server.configuredBy(name) || unix.Stat(filepath.Join(root, name), &stat) != nil {
			return
		}
		st := stamp{size: stat.Size, modified: stat.Mtim.Nano(), changed: stat.Ctim.Nano()}
		if st.recent = st.changed > lastTick; st.recent || before[name].recent {
			src, _ := readSource(root, name)
			st.content = digest(src.text)
		}
		now[name] = st
	}
	visit(pr.marker) // it may lie in a build folder, which the walk passes over
	return now, walk(ctx, root, visit)
}

// fileEvent is the protocol's FileEvent.
type fileEvent struct {
	URI  string `json:"uri"`
	Type int    `json:"type"`
	name string
}

const (
	created = iota + 1
	edited
	deleted
)

func changes(root string, before, now snapshot) []fileEvent {
	var events []fileEvent
	add := func(name string, kind int) {
		events = append(events, fileEvent{fileURI(filepath.Join(root, name)), kind, name})
	}
	for name, st := range now {
		if old, known := before[name]; !known {
			add(name, created)
		} else if !old.sameStat(st) || old.recent && old.content != st.content {
			add(name, edited)
		}
	}
	for name := range before {
		if _, still := now[name]; !still {
			add(name, deleted)
		}
	}
	return events
}

// errOutdated means that the server must be replaced, to be sure that it sees the disk.
var errOutdated = errors.New("the language server is out of date")

// follow tells the server what changed on disk. Most servers act on such a notice at
// their leisure and never say when, so they also get each edited file's text, which
// counts at once. For a file that came or went there is no such way.
func (c *client) follow(now snapshot) error {
	events := changes(c.options.Root, c.disk, now)
	for _, event := range events {
		switch {
		case !c.started(), c.server.configuredBy(event.name), len(c.documents) > maxDocuments,
			event.Type == deleted && c.documents[event.name] != nil,
			!c.server.followsDisk && (event.Type != edited || len(events) > maxEdits):
			return errOutdated
		}
	}
	c.disk = now
	if len(events) == 0 {
		return nil
	}
	for _, event := range events {
		if c.documents[event.name] != nil || !c.server.followsDisk {
			if _, err := c.open(event.name); err != nil {
				return errOutdated
			}
		}
	}
	return c.notify("workspace/didChangeWatchedFiles", struct {
		Changes []fileEvent `json:"changes"`
	}{events})
}
