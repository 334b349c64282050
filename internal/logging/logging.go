// Package logging opens the log: JSON lines in a file, and for long-running commands a readable
// copy on the terminal.
package logging

import (
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"

	"mars/internal/home"
	"mars/internal/plain"
)

// Options say what is logged, and where.
type Options struct {
	Level string
	// File takes the whole log. Without one, Dir gets a file for each day, which is deleted after Keep.
	File, Dir string
	Keep      time.Duration
}

// Open starts the log. console may be nil. The caller closes the returned file.
func Open(opts Options, console io.Writer) (zerolog.Logger, io.Closer, error) {
	level, err := zerolog.ParseLevel(opts.Level)
	if err != nil {
		return zerolog.Nop(), nil, err
	}
	file, err := destination(opts)
	if err != nil {
		return zerolog.Nop(), nil, err
	}
	var out io.Writer = file
	if console != nil {
		readable := zerolog.ConsoleWriter{Out: zerolog.SyncWriter(plain.Writer(console)), NoColor: true, TimeFormat: time.TimeOnly}
		out = zerolog.MultiLevelWriter(file, readable)
	}
	return zerolog.New(out).Level(level).With().Timestamp().Logger(), file, nil
}

func destination(opts Options) (io.WriteCloser, error) {
	if opts.File != "" {
		return openFile(opts.File)
	}
	files := &daily{dir: opts.Dir, keep: opts.Keep}
	return files, files.turnOver()
}

func openFile(path string) (*os.File, error) {
	if err := home.MkdirAll(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}
