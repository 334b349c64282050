package bus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	transferTries = 4
	// A transfer slower than this is taken for stalled, and starts again.
	slowestBytesPerSecond = 256 << 10
)

// UploadFile stores a file as an object.
func (c *Conn) UploadFile(ctx context.Context, bucket, name, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return c.transfer(ctx, bucket, name, func(objects jetstream.ObjectStore) error {
		ctx, cancel := transferContext(ctx, uint64(info.Size()))
		defer cancel()
		_, err := objects.Put(ctx, jetstream.ObjectMeta{Name: name}, io.NewSectionReader(file, 0, info.Size()))
		return err
	})
}

// Download copies an object to a file in dir, which lasts for the call of read.
func (c *Conn) Download(ctx context.Context, bucket, name, dir string, read func(path string) error) error {
	file, err := os.CreateTemp(dir, "transfer-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	err = c.transfer(ctx, bucket, name, func(objects jetstream.ObjectStore) error {
		info, err := objects.GetInfo(ctx, name)
		if err != nil {
			return err
		}
		ctx, cancel := transferContext(ctx, info.Size)
		defer cancel()
		object, err := objects.Get(ctx, name)
		if err != nil {
			return err
		}
		defer object.Close()
		_, err = io.Copy(io.NewOffsetWriter(file, 0), object)
		return err
	})
	if err != nil {
		return err
	}
	return read(file.Name())
}

// DeleteObject removes an object if it is there.
func (c *Conn) DeleteObject(ctx context.Context, bucket, name string) error {
	objects, err := c.JS.ObjectStore(ctx, bucket)
	if err == nil {
		err = objects.Delete(ctx, name)
	}
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return nil
	}
	return err
}

// TransferError is an object that could not be moved. Trying later may work.
type TransferError struct {
	Name string
	Err  error
}

func (e *TransferError) Error() string { return fmt.Sprintf("transfer %s: %v", e.Name, e.Err) }
func (e *TransferError) Unwrap() error { return e.Err }

// IsObjectLost reports whether a download failed in a way that trying later cannot mend, as when the object has expired.
func IsObjectLost(err error) bool {
	return errors.Is(err, jetstream.ErrObjectNotFound) || errors.Is(err, jetstream.ErrDigestMismatch) ||
		errors.Is(err, jetstream.ErrBadObjectMeta) || errors.Is(err, jetstream.ErrNameRequired)
}

func (c *Conn) transfer(ctx context.Context, bucket, name string, move func(jetstream.ObjectStore) error) error {
	for try := 1; ; try++ {
		var objects jetstream.ObjectStore
		err := Retry(ctx, func(ctx context.Context) (err error) {
			objects, err = c.JS.ObjectStore(ctx, bucket)
			return err
		})
		if err == nil {
			err = move(objects)
		}
		if err == nil {
			return nil
		}
		if try == transferTries || !Pause(ctx, time.Duration(try)*tryPause) {
			return &TransferError{name, err}
		}
	}
}

func transferContext(ctx context.Context, size uint64) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, 3*tryTimeout+time.Duration(size/slowestBytesPerSecond)*time.Second)
}
