package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/gofrs/flock"
)

// createNumbered writes folder/PREFIXNNN-slug.md, with the number after the highest
// of that prefix anywhere under top. Processes that do so at once take turns.
func (s *Session) createNumbered(
	top, folder, idPrefix, title string, content func(id string) ([]byte, error),
) (id, name string, err error) {
	dir, err := s.folder(folder)
	if err != nil {
		return "", "", err
	}
	defer dir.Close()
	turn := flock.New(filepath.Join(s.Root, folder), flock.SetFlag(os.O_RDONLY))
	if err := turn.Lock(); err != nil {
		return "", "", fmt.Errorf("lock %s: %w", folder, err)
	}
	defer turn.Close()

	highest := 0
	err = fs.WalkDir(s.files.FS(), top, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if rest, ok := strings.CutPrefix(strings.ToUpper(entry.Name()), strings.TrimSuffix(idPrefix, "-")); ok {
			rest = strings.TrimLeft(rest, "-_ ")
			n, _ := strconv.Atoi(strings.TrimSuffix(rest, strings.TrimLeft(rest, "0123456789")))
			highest = max(highest, n)
		}
		return nil
	})
	id = fmt.Sprintf("%s%03d", idPrefix, highest+1)
	text, contentErr := content(id)
	if err := errors.Join(err, contentErr); err != nil {
		return "", "", err
	}
	base := id + "-" + slug(title) + ".md"
	return id, folder + "/" + base, createIn(dir, base, text, 0o666)
}

func slug(title string) string {
	words := strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(words) == 0 {
		return "untitled"
	}
	return strings.TrimSuffix(prefix(strings.Join(words, "-"), 60), "-")
}
