package queue

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"mars/coordinator/gitrepo"
	"mars/coordinator/store"
	"mars/internal/bus"
	"mars/internal/home"
	"mars/internal/source"
	"mars/protocol"
)

// packWait is less than a worker waits for an answer. A large bundle takes several asks.
const packWait = 3 * time.Second

// fileServer makes the files that a job starts from, and lets the worker that holds its lease read them.
type fileServer struct{ *core }

// leaseFiles is the folder of files that were made for one lease.
type leaseFiles struct {
	dir string
	// making counts those who write to the folder.
	making sync.WaitGroup

	packing sync.Once
	packed  chan struct{} // closed when source or err is set
	source  protocol.Source
	err     error
}

// create has write fill a new file.
func (f *leaseFiles) create(name string, write func(io.Writer) error) error {
	if err := home.MkdirAll(f.dir); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(f.dir, name))
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// remove deletes the folder. The lease must be closed.
func (f *leaseFiles) remove() {
	f.making.Wait()
	_ = home.RemoveAll(f.dir) // the coordinator's scratch folder goes when it stops
}

// open returns the job that is running under l, and its files. The caller must call making.Done.
func (s *fileServer) open(l protocol.Lease) (protocol.Job, *leaseFiles, error) {
	s.table.Lock()
	defer s.table.Unlock()
	e := s.table.leased(l)
	if e == nil {
		return protocol.Job{}, nil, errLeaseLost
	}
	if e.lease.files == nil {
		e.lease.files = &leaseFiles{dir: filepath.Join(s.scratch.Dir, l.ObjectName("files")), packed: make(chan struct{})}
	}
	e.lease.files.making.Add(1)
	return e.Job, e.lease.files, nil
}

// source packs the commits that a worker lacks for its job.
func (s *fileServer) source(req protocol.SourceRequest) (protocol.Source, error) {
	job, files, err := s.open(req.Lease)
	if err != nil {
		return protocol.Source{}, err
	}
	defer files.making.Done()
	files.packing.Do(func() {
		files.making.Go(func() {
			defer close(files.packed)
			files.source, files.err = s.packSource(job, req, files)
		})
	})
	select {
	case <-files.packed:
	case <-time.After(packWait):
		return protocol.Source{}, errors.New("the source is being packed")
	}
	if files.err != nil && s.Err() == nil {
		return protocol.Source{}, &bus.Refusal{Reason: files.err.Error()}
	}
	return files.source, files.err
}

// resume gives a job its last checkpoint or, if it has none, the final state of the job that it continues.
func (s *fileServer) resume(l protocol.Lease) (resume protocol.Resume, err error) {
	job, files, err := s.open(l)
	if err != nil {
		return resume, err
	}
	defer files.making.Done()
	var saved *store.Checkpoint
	err = s.Databases.Use(s.ctx, job.Repo.ID, func(db *store.Store) (err error) {
		if resume.Spent, err = db.Spent(s.ctx, job, l.Token); err != nil {
			return err
		}
		saved, err = db.Checkpoint(s.ctx, job.ID)
		if resume.Own = saved != nil && saved.Run == job.Run; err == nil && !resume.Own {
			saved, err = db.Checkpoint(s.ctx, job.Continues)
		}
		return err
	})
	if err != nil || saved == nil {
		return resume, err
	}
	if saved.State != nil {
		resume.StateFile = "state"
		err = files.create(resume.StateFile, func(w io.Writer) error {
			_, err := w.Write(saved.State)
			return err
		})
	}
	if err == nil && resume.Own && saved.HasWork() {
		resume.Work = saved.Work
		err = files.create(saved.Work.Bundle, func(w io.Writer) error { return copyFile(w, s.Home.Checkpoint(job.ID, saved.Work.Bundle)) })
	}
	if errors.Is(err, os.ErrNotExist) {
		// The records were restored from a backup, which holds no bundles, so the job starts again.
		return protocol.Resume{Spent: resume.Spent}, nil
	}
	return resume, err
}

func copyFile(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

// read returns a part of one of a lease's files.
func (s *fileServer) read(req protocol.ReadRequest) (protocol.Chunk, error) {
	_, files, err := s.open(req.Lease)
	if err != nil {
		return protocol.Chunk{}, err
	}
	defer files.making.Done()
	chunk, err := readChunk(files.dir, req.File, req.Offset)
	if err != nil { // as after a restart of the coordinator, whose files are gone
		return chunk, &bus.Refusal{Reason: err.Error()}
	}
	return chunk, nil
}

func readChunk(dir, name string, offset int64) (chunk protocol.Chunk, err error) {
	file, err := os.OpenInRoot(dir, name)
	if err != nil {
		return chunk, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return chunk, err
	}
	chunk.Size = info.Size()
	chunk.Data, err = io.ReadAll(io.NewSectionReader(file, offset, protocol.ChunkBytes))
	return chunk, err
}

func (c *core) sources() source.Cache { return source.NewCache(c.Home, c.Config.Worker.MirrorsMB<<20) }

// packSource writes the archive of what a worker lacks for its job.
func (s *fileServer) packSource(job protocol.Job, req protocol.SourceRequest, files *leaseFiles) (packed protocol.Source, err error) {
	packed.Archive = "source"
	err = files.create(packed.Archive, func(w io.Writer) (err error) {
		packed.Commit, err = gitrepo.Pack(s.ctx, s.sources(), job, req.Have, w)
		return err
	})
	return packed, err
}
