package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"golang.org/x/sync/errgroup"

	"mars/internal/bus"
	"mars/protocol"
)

// parallelReads is how many chunks of a file are under way at once.
const parallelReads = 8

// objectName returns a new name for an object that this attempt sends.
func (t *Task) objectName(what string) string {
	return t.lease.ObjectName(fmt.Sprint(what, "-", t.objects.Add(1)))
}

// spool has write fill a new file, which lasts until the job ends unless the caller removes it.
func (t *Task) spool(write func(*os.File) error) (path string, err error) {
	dir, err := t.spoolDir()
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp(dir, "transfer-*")
	if err != nil {
		return "", err
	}
	defer file.Close()
	return file.Name(), write(file)
}

// upload sends what write produces to the coordinator, and returns the name of the object that holds it.
func (t *Task) upload(what string, write func(io.Writer) error) (name string, err error) {
	path, err := t.spool(func(file *os.File) error { return write(file) })
	defer os.Remove(path)
	if err != nil {
		return "", err
	}
	name = t.objectName(what)
	return name, t.worker.Conn.UploadFile(t.leased, protocol.ReturnBucket(t.worker.self.ID), name, path)
}

// download copies a file that the coordinator has made for this lease. The copy lasts for the call of read.
func (t *Task) download(ctx context.Context, name string, read func(path string) error) error {
	path, err := t.spool(func(file *os.File) error {
		copyChunk := func(ctx context.Context, offset int64) (size int64, err error) {
			request := protocol.ReadRequest{Lease: t.lease, File: name, Offset: offset}
			chunk, err := bus.AskUntilAnswered[protocol.Chunk](ctx, t.worker.Conn, protocol.ReadSubject, request)
			if err != nil {
				return 0, &bus.TransferError{Name: name, Err: err}
			}
			_, err = file.WriteAt(chunk.Data, offset)
			return chunk.Size, err
		}
		size, err := copyChunk(ctx, 0)
		if err != nil {
			return err
		}
		reads, ctx := errgroup.WithContext(ctx)
		reads.SetLimit(parallelReads)
		for offset := int64(protocol.ChunkBytes); offset < size; offset += protocol.ChunkBytes {
			reads.Go(func() error {
				_, err := copyChunk(ctx, offset)
				return err
			})
		}
		return reads.Wait()
	})
	defer os.Remove(path)
	if err != nil {
		return err
	}
	return read(path)
}

// fitInMessage returns a result as it is if it is small. Otherwise it uploads it, and returns the object's name instead.
func (t *Task) fitInMessage(result protocol.Result) (small protocol.Result, object string, err error) {
	data, err := json.Marshal(result)
	switch {
	case err != nil:
		return small, "", err
	case len(data) > protocol.MaxResultBytes:
		return small, "", fmt.Errorf("the job's result is %d MiB, over the limit of %d MiB", len(data)>>20, protocol.MaxResultBytes>>20)
	case len(data) <= protocol.MaxMessageBytes/2:
		return result, "", nil
	}
	object, err = t.upload("result", func(out io.Writer) error {
		_, err := out.Write(data)
		return err
	})
	return small, object, err
}
