package lsp

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"mars/configs"
)

// server describes one language server. Only the first group of fields is required.
type server struct {
	name      string
	language  string
	command   []string
	languages map[string]string // the protocol's language identifier, by file extension
	install   string

	// maturity, if set, is the confidence of every answer.
	maturity Confidence
	// probe holds arguments with which a working installation exits 0.
	probe []string
	// inert servers, once prepared, run nothing that a repo supplies or names.
	inert bool
	// prepare adds what the server needs to start in one project.
	prepare func(context.Context, *launch) error

	// markers are globs for the files that hold a project's build settings, best first.
	markers []string
	// weakMarkers make a project root too, but tell the server nothing.
	weakMarkers []string
	// selfSufficient servers are semantic with no marker.
	selfSufficient bool
	// sameFileOnly servers cannot be believed beyond one file when they have no build settings.
	sameFileOnly bool
	// workspace finds the folder, dir or one above it, from which dir's project is built.
	workspace func(root, dir string) string
	// settings names the files beside the markers whose change calls for a new server.
	settings []string

	// ready reads the server's readiness signal. Without one, all progress must have
	// ended and stayed so for quietPeriod.
	ready func(project, *signals) bool
	// readyLog and faultLog match the lines of the server's log that ready and doubt go by.
	readyLog, faultLog *regexp.Regexp
	// absorb returns once the server has taken in a document's text. Without one,
	// asking for the document's symbols does that.
	absorb func(context.Context, *client, *document) error
	// synchronize returns once the index is up to date, for servers that can be asked.
	synchronize func(context.Context, *client) error
	// followsDisk servers act on a notice of changed files before the next request.
	followsDisk bool
	// searchesOpenFiles servers skip files that the build settings leave out, unless they are open.
	searchesOpenFiles bool
	// leavesOut reports whether a file is no part of the build, so that no use in it is ever found.
	leavesOut func(q *inquiry, file string) bool
	// dropOutdated removes what a stored index may have wrong about a name, and reports whether there
	// was any. The next server then indexes that part again.
	dropOutdated func(ctx context.Context, q *inquiry, name string) bool
	// skipsBOM servers do not count a byte-order mark as a column, in the files that they read themselves.
	skipsBOM bool
	// onlyLFEndsLines servers take a lone CR for white space, as their language does.
	onlyLFEndsLines bool
	// nominal servers list every implementation of a method, as their language has no duck typing.
	nominal bool

	// diagnose replaces the protocol's own ways to get a document's diagnostics.
	diagnose func(context.Context, *inquiry) ([]wireDiagnostic, error)
	// doubt says why answers about a document are not semantic after all, or "".
	doubt func(context.Context, *inquiry) (string, error)
}

// quietPeriod gives a server with no readiness signal the time to begin its next task.
const quietPeriod = 1500 * time.Millisecond

// catalog lists the servers in order of preference: the operator's own come first.
func catalog(configured []configs.LSPServer) []*server {
	builtin := []*server{gopls(), pyright(), typescript(), rustAnalyzer(), clangd(), sourcekit(), kotlinLSP(), kotlinCommunity()}
	var own []*server
	for _, entry := range configured {
		s := &server{name: entry.Name, language: entry.Language, maturity: Untested, markers: entry.RootMarkers}
		s.languages, s.selfSufficient = speaking(entry.Language, entry.Extensions...), len(entry.RootMarkers) == 0
		if i := slices.IndexFunc(builtin, func(b *server) bool { return b.name == entry.Name }); i >= 0 {
			s = builtin[i]
			builtin = slices.Delete(builtin, i, i+1)
		}
		s.command, s.probe, s.install = entry.Command, nil, "correct its command under lsp.servers in the configuration"
		own = append(own, s)
	}
	return append(own, builtin...)
}

// speaking maps file extensions, with or without their dot, to one language identifier.
func speaking(id string, extensions ...string) map[string]string {
	languages := map[string]string{}
	for _, extension := range extensions {
		languages["."+strings.TrimLeft(extension, "*.")] = id
	}
	return languages
}

func (s *server) handles(file string) bool { return s.languages[path.Ext(file)] != "" }

// configuredBy reports whether a file holds settings that the server reads when it starts.
func (s *server) configuredBy(file string) bool {
	matches := func(glob string) bool {
		ok, _ := path.Match(path.Base(glob), path.Base(file))
		return ok
	}
	return slices.ContainsFunc(s.markers, matches) || slices.ContainsFunc(s.settings, matches)
}
