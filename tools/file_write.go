package tools

import (
	"context"
	"fmt"
)

func init() {
	register(Tool{
		Name:        "file_write",
		Description: "Create a file, with its folders, or replace all of its content. To change a part, use file_edit.",
		Access:      Mutating,
	}, fileWrite)
}

type fileWriteArgs struct {
	Path    string `json:"path" required:"true" help:"The file, relative to the repo's root."`
	Content string `json:"content" required:"true" blank:"ok" help:"The whole new content."`
}

type fileWriteResult struct {
	Path  string `json:"path"`
	Bytes int    `json:"bytes"`
	syntaxWarning
}

func (r fileWriteResult) Text() string {
	return fmt.Sprintf("wrote %s (%s)", r.Path, count(r.Bytes, "byte", "bytes")) + r.note()
}

func fileWrite(ctx context.Context, s *Session, a fileWriteArgs) (fileWriteResult, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	name, err := s.writable(ctx, a.Path)
	if err != nil {
		return fileWriteResult{}, err
	}
	var before []byte
	if info, err := s.files.Stat(name); err == nil && info.Size() <= largestCheckedFile {
		before, _ = s.files.ReadFile(name) // it only decides whether to warn
	}
	if err = s.save(name, []byte(a.Content)); err == nil {
		s.authored.Store(name, s.stamp(name))
	}
	return fileWriteResult{name, len(a.Content), warnOfSyntax(ctx, name, before, []byte(a.Content))}, err
}
