// Package logging opens the log: JSON lines in a file, and for long-running commands a readable
// copy on the terminal.
package logging

import (
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"

	"mars/configs"
	"mars/internal/home"
	"mars/internal/plain"
)

// Open starts the log. console may be nil. The caller closes the returned file.
func Open(h home.Home, cfg *configs.Config, console io.Writer) (zerolog.Logger, io.Closer, error) {
	level, err := zerolog.ParseLevel(cfg.Log.Level)
	if err != nil {
		return zerolog.Nop(), nil, err
	}
	file, err := destination(h, cfg)
	if err != nil {
		return zerolog.Nop(), nil, err
	}
	var out io.Writer = file
	if console != nil {
		out = zerolog.MultiLevelWriter(file, zerolog.ConsoleWriter{Out: zerolog.SyncWriter(plain.Writer(console)), NoColor: true, TimeFormat: time.TimeOnly})
	}
	return zerolog.New(out).Level(level).With().Timestamp().Logger(), file, nil
}

func destination(h home.Home, cfg *configs.Config) (io.WriteCloser, error) {
	if cfg.Log.File != "" {
		return openFile(cfg.Log.File)
	}
	files := &daily{dir: h.Logs(), keep: cfg.Retention.Traces}
	return files, files.turnOver()
}

func openFile(path string) (*os.File, error) {
	if err := home.MkdirAll(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}
