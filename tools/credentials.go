package tools

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"

	"mars/internal/credential"
	"mars/internal/failure"
)

// refuseCredential keeps what looks like a credential from the caller, unless git tracks it.
func (s *Session) refuseCredential(ctx context.Context, name string, head []byte) error {
	if s.wrote(name) || s.Config.Sandbox.AllowCredentialFiles || !credential.Likely(name, head) ||
		credential.Tracked(ctx, filepath.Join(s.Root, name)) {
		return nil
	}
	return failure.New(failure.Refused, "%s looks like a credential file, and git does not track it", name).
		Try("the operator can set sandbox.allow_credential_files")
}

// wrote reports whether a file is as the caller wrote it. A person may since have filled in the real keys.
func (s *Session) wrote(name string) bool {
	written, own := s.authored.Load(name)
	return own && written == s.stamp(name)
}

// ReadableFiles lists the files and symlinks that git does not ignore, less those that are kept from the caller.
func (s *Session) ReadableFiles(ctx context.Context) ([]string, error) {
	names, err := s.filesMatching(ctx, "", "")
	return slices.DeleteFunc(names, func(name string) bool {
		if info, err := s.files.Lstat(name); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return false
		}
		file, head, err := s.open(name)
		if err != nil {
			return true
		}
		_ = file.Close()
		return s.refuseCredential(ctx, name, head) != nil
	}), err
}
