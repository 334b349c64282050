package indexer

import (
	"cmp"
	"context"
	"path"
	"slices"
	"sync/atomic"

	"mars/indexer/framework"
	"mars/indexer/lang"
	"mars/indexer/store"
)

// linkTimeFactor is how many times the parse limit the linking of one folder may take.
const linkTimeFactor = 10

// fewBatches is the most for which lang.File.Few is set.
const fewBatches = 4

type linkStage struct {
	*Index
	writer  *store.Writer
	linkers map[string]lang.Linker
	first   bool // the graph is being built from nothing
	linked  int
	moving  atomic.Int64 // files that changed on disk while they were being indexed
}

// batch is files of one language and folder that need linking.
type batch struct {
	entries []*store.Entry
	size    int64
}

func (s *linkStage) run(ctx context.Context) error {
	s.linkers = map[string]lang.Linker{}
	for _, l := range s.options.Languages {
		s.linkers[l.Name()] = l.NewLinker()
	}
	if err := s.linkAll(ctx, s.writer.EndFacts()); err != nil {
		return err
	}
	return s.linkAll(ctx, s.writer.Entangled())
}

func (s *linkStage) linkAll(ctx context.Context, entries []*store.Entry) error {
	s.linked += len(entries)
	batches := spaceOut(batchesOf(entries, s.linkers))
	progress, few := s.newMeter("link", len(entries)), len(batches) <= fewBatches && !s.first
	return inParallel(ctx, len(batches), func(i int) error {
		release, err := admit(ctx, batches[i].size)
		if err != nil {
			return err
		}
		defer release()
		s.link(ctx, batches[i].entries, few)
		progress.add(len(batches[i].entries))
		return cmp.Or(ctx.Err(), s.writer.Err())
	})
}

// fullBatchBytes is the size from which a batch takes no more files, unless its linker wants whole folders.
const fullBatchBytes = 1 << 20

// batchesOf groups files by language and folder, largest first.
func batchesOf(entries []*store.Entry, linkers map[string]lang.Linker) []batch {
	var batches []batch
	positions := map[[2]string]int{}
	for _, e := range entries {
		key := [2]string{e.Family, path.Dir(e.Path)}
		i, ok := positions[key]
		if _, whole := linkers[e.Family].(lang.FolderLinker); !ok || !whole && batches[i].size >= fullBatchBytes {
			i, positions[key] = len(batches), len(batches)
			batches = append(batches, batch{})
		}
		batches[i].entries = append(batches[i].entries, e)
		batches[i].size += e.Stamp.Size
	}
	slices.SortStableFunc(batches, func(a, b batch) int { return cmp.Compare(b.size, a.size) })
	return batches
}

// hugeBatchBytes is the size from which a batch sets the peak of a refresh's memory.
const hugeBatchBytes = 2 << 20

// spaceOut puts as much small work after each huge batch, so that on few cores no two are in memory at once.
// The batches come largest first.
func spaceOut(batches []batch) (spaced []batch) {
	for len(batches) > 0 && batches[0].size >= hugeBatchBytes {
		owed := batches[0].size
		spaced, batches = append(spaced, batches[0]), batches[1:]
		for last := len(batches) - 1; last >= 0 && owed > 0; last-- {
			spaced, batches, owed = append(spaced, batches[last]), batches[:last], owed-batches[last].size
		}
	}
	return append(spaced, batches...)
}

func (s *linkStage) link(ctx context.Context, entries []*store.Entry, few bool) {
	files, results := make([]*lang.File, len(entries)), make([]*store.Linking, len(entries))
	moved := make([]atomic.Bool, len(entries))
	for i, e := range entries {
		file, err := s.writer.Load(e)
		if err != nil {
			return // the writer keeps the error
		}
		indexed := *e
		file.Source = func() []byte {
			src, same := s.readIndexed(&indexed)
			if moved[i].Store(!same); !same {
				return nil
			}
			return src
		}
		file.Few, files[i], results[i] = few, &file.File, file
	}
	linker := s.linkers[entries[0].Family]
	_, err := guarded(ctx, linkTimeFactor*s.options.Limits.ParseTime, func(ctx context.Context) (struct{}, error) {
		for _, file := range files {
			framework.Relink(file)
		}
		return struct{}{}, linker.Link(ctx, files)
	})
	for i, e := range entries {
		if err != nil {
			s.writer.PutLinks(e, store.NewLinking(lang.File{Tree: lang.NewTree(nil)}).Encode(), "its references were not linked: "+err.Error())
			continue
		}
		s.writer.PutLinks(e, results[i].Encode(), "")
		if moved[i].Load() {
			s.writer.Disown(e)
			s.moving.Add(1)
		}
	}
}
