package tools

import (
	"context"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"mars/internal/failure"
	"mars/internal/git"
)

var (
	credentialName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(^|/)(\.env([._-][^/]*)?|\.envrc|\.dev\.vars|[._]netrc|\.npmrc|\.pypirc|\.pgpass|\.htpasswd|\.git-credentials` +
			`|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|kubeconfig|\.?(credentials|secrets?)(\.(json|ya?ml|toml|ini|txt))?|service[-_]?account[^/]*\.json` +
			`|[^/]+\.(env|pem|key|p8|p12|pfx|jks|keystore|ppk|creds|tfvars|tfstate(\.backup)?))$`)
	})
	templateName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\.(example|sample|template|dist)$`)
	})
	// privateKey matches a key in a file of its own, or inside JSON.
	privateKey = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)(^\x{FEFF}?|"private_key": ?")-----BEGIN [A-Z ]*PRIVATE KEY`)
	})
)

// looksLikeCredential judges a file by its name and its first bytes.
func looksLikeCredential(name string, head []byte) bool {
	name = strings.ToLower(filepath.ToSlash(name))
	if credentialName().MatchString(name) && !templateName().MatchString(name) {
		return true
	}
	return strings.Contains(string(head), "PRIVATE KEY") && privateKey().Match(head)
}

// refuseCredential keeps what looks like a credential from the caller, unless git
// tracks it: a committed file is a fixture, or is no secret from anyone with the repo.
func (s *Session) refuseCredential(ctx context.Context, name string, head []byte) error {
	if _, own := s.authored.Load(name); own || s.Config.Sandbox.AllowCredentialFiles || !looksLikeCredential(name, head) {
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
