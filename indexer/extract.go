package indexer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/scan"
	"mars/indexer/store"
	"mars/indexer/terms"
	"mars/internal/credential"
)

// maxBytesInFlight bounds the source that a process parses at once, whatever its
// number of cores and refreshes. Syntax trees take some tens of times that.
const maxBytesInFlight = 24 << 20

var inFlight = semaphore.NewWeighted(maxBytesInFlight)

// admit waits until there is room to parse so many bytes.
func admit(ctx context.Context, size int64) (release func(), err error) {
	size = min(size, maxBytesInFlight)
	return func() { inFlight.Release(size) }, inFlight.Acquire(ctx, size)
}

// minFilesToCache spares the edit of a few files the cost of opening the fact cache.
const minFilesToCache = 8

type extractStage struct {
	*Index
	writer   *store.Writer
	cache    *store.FactCache
	distrust bool // of the cache
	counters chan *terms.Counter
	indexed  atomic.Int64
}

// extractAll puts the facts of files into the graph, and returns how many gave any.
func (ix *Index) extractAll(ctx context.Context, w *store.Writer, files []scan.File, distrust bool) (int, error) {
	stage := &extractStage{Index: ix, writer: w, distrust: distrust, counters: make(chan *terms.Counter, runtime.GOMAXPROCS(0))}
	for range cap(stage.counters) {
		stage.counters <- &terms.Counter{}
	}
	if len(files) >= minFilesToCache {
		stage.cache = store.OpenFactCache(ctx, filepath.Join(ix.options.CacheDir, "facts.db"), ix.options.Limits.CacheBytes)
		defer stage.cache.Close()
	}
	// Large files go first, so that no core is left alone with one at the end. The
	// rest stay in path order, where neighbours share their words.
	slices.SortStableFunc(files, func(a, b scan.File) int { return cmp.Compare(b.Stamp.Size>>18, a.Stamp.Size>>18) })
	progress := ix.newMeter("extract", len(files))
	err := inParallel(ctx, len(files), func(i int) error {
		release, err := admit(ctx, files[i].Stamp.Size)
		if err != nil {
			return err
		}
		defer release()
		stage.file(ctx, files[i])
		progress.add(1)
		return cmp.Or(ctx.Err(), w.Err())
	})
	return int(stage.indexed.Load()), err
}

func (s *extractStage) file(ctx context.Context, file scan.File) {
	language, label := s.languageOf(file.Path)
	src, hash, stamp, err := s.readFile(file.Path)
	entry := store.Entry{Path: file.Path, Language: label, Family: language.Name(), Stamp: stamp, Hash: hash}
	entry.Secret = err == nil && credential.Likely(file.Path, src[:min(len(src), headBytes)])
	var facts *store.Facts
	switch {
	case errors.Is(err, fs.ErrNotExist):
		s.writer.Remove(file.Path)
		return
	case err != nil:
		entry.Stamp, entry.Hash, entry.Problem = file.Stamp, store.Hash{}, scan.Unreadable(err)
		if !errors.Is(err, fs.ErrPermission) {
			entry.Stamp.Changed = 0 // it may pass with no change to the file, so try again next time
		}
	case s.withholds(ctx, &entry):
		entry.Problem = withheld
	default:
		if facts, err = s.facts(ctx, language, &entry, src); err != nil {
			entry.Problem = err.Error()
		} else {
			s.indexed.Add(1)
		}
	}
	s.writer.Put(entry, facts)
}

// headBytes is how much of a file shows whether it is text, or a credential.
const headBytes = 8000

const withheld = "it looks like a credential file, and git does not track it"

// withholds reports whether a file must stay out of the graph, from which any reader
// could print it. A committed file is a fixture, or is no secret from anyone with the repo.
func (ix *Index) withholds(ctx context.Context, e *store.Entry) bool {
	return e.Secret && !ix.scanner.Tracked(ctx, e.Path)
}

func (s *extractStage) facts(ctx context.Context, language lang.Language, e *store.Entry, src []byte) (*store.Facts, error) {
	key := store.FactKey(language.Name(), language.Version()<<16+framework.Version, e.Path, e.Hash)
	if !s.distrust {
		if cached := s.cache.Get(key); cached != nil {
			return cached, nil
		}
	}
	facts, err := s.extract(ctx, e.Path, src)
	if err != nil {
		return nil, err
	}
	counter := <-s.counters
	encoded := store.EncodeFacts(facts, src, counter)
	s.counters <- counter
	s.cache.Put(key, encoded)
	return encoded, nil
}

// extract runs a path's language over src and completes its facts. An error is the reason to skip the file.
func (ix *Index) extract(ctx context.Context, path string, src []byte) (*lang.Facts, error) {
	if bytes.IndexByte(src[:min(len(src), 4)], 0) >= 0 || bytes.Count(src[:min(len(src), headBytes)], []byte{0}) > 16 {
		return nil, errors.New("not UTF-8 text: it is binary or UTF-16")
	}
	language, label := ix.languageOf(path)
	return guarded(ctx, ix.options.Limits.ParseTime, func(ctx context.Context) (*lang.Facts, error) {
		facts, err := language.Extract(ctx, path, src)
		if err != nil {
			return nil, err
		}
		facts.Symbols[0].EndLine = bytes.Count(bytes.TrimSuffix(src, []byte{'\n'}), []byte{'\n'}) + 1
		for i := range facts.Symbols {
			complete(&facts.Symbols[i], int32(i), path, label)
		}
		if looksGenerated(path, src, facts.Symbols[0].EndLine) {
			facts.Flags |= graph.Generated
		}
		facts.Export(lang.FileKey(path), nil)
		return facts, nil
	})
}

// maxSignatureBytes keeps a one-line file from becoming a signature.
const maxSignatureBytes = 400

func complete(s *graph.Symbol, index int32, path, language string) {
	s.ID.Index, s.Path, s.Language = index, path, language
	s.StartLine = max(s.StartLine, 1)
	s.EndLine = max(s.EndLine, s.StartLine)
	s.NameLine = cmp.Or(s.NameLine, s.StartLine)
	if s.Parent < 0 || s.Parent >= index {
		s.Parent = 0
	}
	if len(s.Signature) > maxSignatureBytes {
		s.Signature = strings.ToValidUTF8(s.Signature[:maxSignatureBytes], "") + "…"
	}
	for _, text := range []*string{&s.Name, &s.QualifiedName, &s.Signature} {
		*text = strings.ToValidUTF8(*text, "\uFFFD")
	}
}

// looksGenerated recognises minified text, and the markers that generators leave in a leading comment.
func looksGenerated(path string, src []byte, lines int) bool {
	if strings.Contains(filepath.Base(path), ".min.") || len(src) > 4000 && len(src)/lines > 500 {
		return true
	}
	for line := range bytes.Lines(src[:min(len(src), 1500)]) {
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		if strings.IndexByte("/#*<", line[0]) < 0 {
			break
		}
		if bytes.Contains(line, []byte("DO NOT EDIT")) || bytes.Contains(line, []byte("@generated")) {
			return true
		}
	}
	return false
}
