package home

import (
	"errors"
	"os"
	"path/filepath"
)

// Append adds text to an owner-only file, making the file and its folder if need be.
func Append(path, text string) error {
	if err := MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
