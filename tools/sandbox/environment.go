package sandbox

import (
	"cmp"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
)

// toolchainVariables name a folder of programs, which is mounted too.
var toolchainVariables = []string{"GOROOT", "JAVA_HOME", "PYENV_ROOT", "RUSTUP_HOME", "NVM_DIR", "VIRTUAL_ENV"}

// plainVariables hold no secret. Every variable not listed in this file stays outside.
var plainVariables = strings.Fields(`PATH USER LOGNAME LANG LANGUAGE LC_ALL LC_CTYPE TZ CI
	GOTOOLCHAIN CGO_ENABLED PYENV_VERSION RUSTUP_TOOLCHAIN
	GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL`)

// networkVariables say how to reach a package registry, and come only with the network.
var networkVariables = strings.Fields(`HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE PIP_CERT GOPRIVATE GONOSUMDB GOSUMDB`)

// cacheVariables point each toolchain's cache at a folder under CacheDir.
var cacheVariables = [][2]string{
	{"XDG_CACHE_HOME", "xdg"},
	{"GOPATH", "go"},
	{"npm_config_cache", "npm"},
	{"CARGO_HOME", "cargo"},
	{"GRADLE_USER_HOME", "gradle"},
}

func (s Sandbox) environment() []string {
	env := []string{"HOME=" + userHome(), "PWD=" + s.Root, "TMPDIR=/tmp", "TERM=dumb", "NO_COLOR=1", "GIT_OPTIONAL_LOCKS=0"}
	for _, v := range cacheVariables {
		env = append(env, v[0]+"="+CacheDir+"/"+v[1])
	}
	// Modules that the host has are served from its cache, with no network.
	proxy := (&url.URL{Scheme: "file", Path: goDownloads()}).String()
	entries := slices.Concat(plainVariables, toolchainVariables)
	if s.Network {
		proxy += "," + hostGoProxy()
		entries = append(entries, networkVariables...)
	} else {
		proxy += ",off"
		env = append(env, "GOSUMDB=off") // out of reach; go.sum is still checked
	}
	// Go makes its modules read-only unless told otherwise, and then nobody can remove the cache.
	entries = append(entries, "GOPROXY="+proxy, "GOFLAGS="+strings.TrimSpace(os.Getenv("GOFLAGS")+" -modcacherw"))

	for _, entry := range append(entries, s.Env...) {
		if strings.Contains(entry, "=") {
			env = append(env, entry)
		} else if value, ok := os.LookupEnv(entry); ok && !isMarsSetting(entry) {
			env = append(env, entry+"="+value)
		}
	}
	return env
}

// hostGoProxy is where the host's Go gets modules, whether the environment, `go env -w` or its own default says so.
var hostGoProxy = sync.OnceValue(func() string {
	ask := exec.Command("go", "env", "GOPROXY")
	ask.Dir = "/"             // in a repo, go.mod could choose the toolchain that answers
	answer, _ := ask.Output() // with no Go on the host, nothing needs the answer
	return cmp.Or(strings.TrimSpace(string(answer)), os.Getenv("GOPROXY"), "direct")
})
