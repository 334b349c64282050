package tools

import (
	"context"
	"path/filepath"

	"mars/internal/credential"
	"mars/internal/failure"
)

// refuseCredential keeps what looks like a credential from the caller, unless git tracks it.
func (s *Session) refuseCredential(ctx context.Context, name string, head []byte) error {
	if s.wrote(name) || s.Config.Sandbox.AllowCredentialFiles || !credential.Likely(name, head) || credential.Tracked(ctx, filepath.Join(s.Root, name)) {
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
