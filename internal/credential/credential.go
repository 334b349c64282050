// Package credential recognises the files that hold secrets, so that the tools, the
// sandbox and the code graph keep back the same ones.
package credential

import (
	"bytes"
	"context"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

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

// Likely reports whether a file looks like a credential, by its name and its first bytes.
func Likely(name string, head []byte) bool {
	name = strings.ToLower(filepath.ToSlash(name))
	if credentialName().MatchString(name) && !templateName().MatchString(name) {
		return true
	}
	return bytes.Contains(head, []byte("PRIVATE KEY")) && privateKey().Match(head)
}

// Tracked reports whether git tracks the file at path. Such a file is a fixture, or is no secret from
// anyone with the repo.
func Tracked(ctx context.Context, path string) bool {
	// Asked from the file's own folder, so that a submodule answers for its files.
	return git.Run(ctx, filepath.Dir(path), "ls-files", "--error-unmatch", "--", ":(literal)"+filepath.Base(path)) == nil
}
