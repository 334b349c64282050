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
func Open(h home.Home, cfg configs.Log, console io.Writer) (zerolog.Logger, io.Closer, error) {
	path := cfg.File
	if path == "" {
		path = filepath.Join(h.Logs(), "mars-"+time.Now().UTC().Format(time.DateOnly)+".log")
	}
	level, err := zerolog.ParseLevel(cfg.Level)
	if err != nil {
		return zerolog.Nop(), nil, err
	}
	if err := home.MkdirAll(filepath.Dir(path)); err != nil {
		return zerolog.Nop(), nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return zerolog.Nop(), nil, err
	}
	var out io.Writer = file
	if console != nil {
		out = zerolog.MultiLevelWriter(file, zerolog.ConsoleWriter{Out: zerolog.SyncWriter(plain.Writer(console)), NoColor: true, TimeFormat: time.TimeOnly})
	}
	return zerolog.New(out).Level(level).With().Timestamp().Logger(), file, nil
}
