package tools

import (
	"context"
	"path/filepath"

	"mars/internal/credential"
	"mars/internal/failure"
	"mars/internal/git"
)

// refuseCredential keeps what looks like a credential from the caller, unless git
// tracks it: a committed file is a fixture, or is no secret from anyone with the repo.
func (s *Session) refuseCredential(ctx context.Context, name string, head []byte) error {
	if _, own := s.authored.Load(name); own || s.Config.Sandbox.AllowCredentialFiles || !credential.Likely(name, head) {
		return nil
	}
	// Asked from the file's own folder, so that a submodule answers for its files.
	dir := filepath.Join(s.Root, filepath.Dir(name))
	if git.Run(ctx, dir, "ls-files", "--error-unmatch", "--", ":(literal)"+filepath.Base(name)) == nil {
		return nil
	}
	return failure.New(failure.Refused, "%s looks like a credential file, and git does not track it", name).
		Try("the operator can set sandbox.allow_credential_files")
}
