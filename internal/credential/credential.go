// Package credential recognises the files that hold secrets, so that the tools, the
// sandbox and the code graph keep back the same ones.
package credential

import (
	"bytes"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/git"
	"mars/internal/lazy"
)

// Names are looked up, not matched by one pattern: the sandbox asks about every file before each command.
var (
	fileNames = strings.Fields(`.envrc .dev.vars .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials kubeconfig
		id_rsa id_dsa id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk`)
	pathEndings = strings.Fields(`/.kube/config /.docker/config.json .tfstate.backup`)
	extensions  = strings.Fields(`.env .pem .key .p8 .p12 .pfx .jks .keystore .ppk .creds .tfvars .tfstate`)
	templates   = strings.Fields(`.example .sample .template .dist`)

	// nameFamilies is tried only on names with one of familyStarts.
	familyStarts = strings.Fields(`. credentials secret service`)
	nameFamilies = lazy.Regexp(`^(\.env[._-].*|\.?(credentials|secrets?)(\.(json|ya?ml|toml|ini|txt))?|service[-_]?account.*\.json)$`)
	// privateKey matches a key in a file of its own, or inside JSON.
	privateKey = lazy.Regexp(`(?m)(^\x{FEFF}?|"private_key": ?")-----BEGIN [A-Z ]*PRIVATE KEY`)
)

// Likely reports whether a file looks like a credential, by its name and its first bytes.
func Likely(name string, head []byte) bool {
	return likelyName(strings.ToLower(filepath.ToSlash(name))) || bytes.Contains(head, []byte("PRIVATE KEY")) && privateKey().Match(head)
}

func likelyName(name string) bool {
	base, extension := path.Base(name), path.Ext(name)
	if slices.Contains(templates, extension) {
		return false
	}
	return slices.Contains(extensions, extension) || slices.Contains(fileNames, base) ||
		slices.ContainsFunc(pathEndings, func(end string) bool { return strings.HasSuffix(name, end) || name == end[1:] }) ||
		slices.ContainsFunc(familyStarts, func(start string) bool { return strings.HasPrefix(base, start) }) && nameFamilies().MatchString(base)
}

// Tracked reports whether git tracks the file at path. Such a file is a fixture, or is no secret from
// anyone with the repo.
func Tracked(ctx context.Context, path string) bool {
	// Asked from the file's own folder, so that a submodule answers for its files.
	return git.Run(ctx, filepath.Dir(path), "ls-files", "--error-unmatch", "--", ":(literal)"+filepath.Base(path)) == nil
}
