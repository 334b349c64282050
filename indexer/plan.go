package indexer

import (
	"context"
	"slices"
	"strings"

	"mars/indexer/scan"
	"mars/indexer/store"
)

// plan is the difference between a tree and one version of its graph.
type plan struct {
	base    *store.Manifest
	listing *scan.Listing

	changed []scan.File // new, or with other content
	touched []scan.File // the same content under a new stamp
	removed []string
	// unsettled counts the touched files whose stamps are too recent to be worth saving.
	unsettled int
}

// differs reports whether a refresh would change any answer.
func (p *plan) differs() bool {
	return len(p.changed)+len(p.removed) > 0 || p.base.Version == 0 ||
		!slices.Equal(p.listing.Skipped, p.base.Skipped) || !slices.Equal(p.listing.Unread, p.base.Unread)
}

// compare finds what differs, by stamp and then, where only the times differ, by content.
func (ix *Index) compare(ctx context.Context, base *store.Manifest, listing *scan.Listing) (*plan, error) {
	p := &plan{base: base, listing: listing}
	type suspect struct {
		scan.File
		hash store.Hash
		same bool
	}
	var suspects []suspect
	entries := base.Entries
	for _, file := range listing.Files {
		for ; len(entries) > 0 && entries[0].Path < file.Path; entries = entries[1:] {
			p.removed = append(p.removed, entries[0].Path)
		}
		if len(entries) == 0 || entries[0].Path != file.Path {
			p.changed = append(p.changed, file)
			continue
		}
		if e := &entries[0]; e.Stamp.Size != file.Stamp.Size || ix.withholds(ctx, e) != (e.Problem == withheld) || ix.deservesMoreTime(e) {
			p.changed = append(p.changed, file)
		} else if e.Stamp != file.Stamp {
			suspects = append(suspects, suspect{File: file, hash: e.Hash})
		}
		entries = entries[1:]
	}
	for i := range entries {
		p.removed = append(p.removed, entries[i].Path)
	}
	err := inParallel(ctx, len(suspects), func(i int) error {
		s := &suspects[i]
		if _, hash, stamp, err := ix.readFile(s.Path); err == nil && hash == s.hash {
			s.Stamp, s.same = stamp, true
		}
		return nil
	})
	for _, s := range suspects {
		if !s.same {
			p.changed = append(p.changed, s.File)
			continue
		}
		p.touched = append(p.touched, s.File)
		if s.Stamp.Changed == 0 {
			p.unsettled++
		}
	}
	return p, err
}

// deservesMoreTime reports whether a file that ran out of time should be tried again: once, since
// the machine may have been asleep or starved, and whenever the limit is another.
func (ix *Index) deservesMoreTime(e *store.Entry) bool {
	limit := ix.options.Limits.ParseTime
	if e.Symbols > 0 {
		limit *= linkTimeFactor
	}
	return strings.HasSuffix(e.Problem, timeSetting) && (e.Tries < 2 || !strings.HasSuffix(e.Problem, tooSlow(limit)))
}

// manifest returns the graph's current list of files.
func (ix *Index) manifest(ctx context.Context) (*store.Manifest, error) {
	snapshot, err := ix.db.Read(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	return snapshot.Manifest, nil
}

// Exists reports whether a graph has been built, however old it is.
func (ix *Index) Exists(ctx context.Context) bool {
	m, err := ix.manifest(ctx)
	return err == nil && m.Version != 0
}

// survey compares the tree with the graph as it is now.
func (ix *Index) survey(ctx context.Context) (*plan, error) {
	// The manifest is read before the scan begins, or a file that another process
	// has just added would look removed.
	base, err := ix.manifest(ctx)
	if err != nil {
		return nil, err
	}
	listing, err := ix.scanner.Scan(ctx, ix.watcher.Load().visitor())
	if err != nil {
		return nil, err
	}
	return ix.compare(ctx, base, listing)
}
