package logging

import (
	"os"
	"path/filepath"
	"sync"
	"time"
)

// nameLayout names a day's file, as a layout of package time.
const nameLayout = "mars-2006-01-02.log"

// daily writes to one file for each UTC day, which all processes on a home share. Whenever it opens
// one, it deletes those whose day ended longer ago than keep.
type daily struct {
	dir  string
	keep time.Duration

	mu   sync.Mutex
	name string
	file *os.File
}

func (d *daily) Write(line []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.turnOver(); err != nil {
		return 0, err
	}
	return d.file.Write(line)
}

// turnOver makes today's file the open one.
func (d *daily) turnOver() error {
	name := time.Now().UTC().Format(nameLayout)
	if name == d.name {
		return nil
	}
	file, err := openFile(filepath.Join(d.dir, name))
	if err != nil {
		return err
	}
	if d.file != nil {
		_ = d.file.Close() // it has no buffer to lose
	}
	d.name, d.file = name, file
	d.prune()
	return nil
}

// prune ignores errors: what stays is tried again tomorrow.
func (d *daily) prune() {
	entries, _ := os.ReadDir(d.dir)
	for _, entry := range entries {
		if day, err := time.Parse(nameLayout, entry.Name()); err == nil && time.Since(day.AddDate(0, 0, 1)) > d.keep {
			_ = os.Remove(filepath.Join(d.dir, entry.Name()))
		}
	}
}

func (d *daily) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.file.Close()
}
