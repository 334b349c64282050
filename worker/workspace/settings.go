package workspace

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"

	"mars/internal/git"
	"mars/internal/home"
	"mars/internal/source"
)

// testRunnerCaches stay off the job's branch even if the repo does not ignore them.
var testRunnerCaches = []string{"__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".coverage"}

// commonSettings make a clone the same on every host, whatever its user's git configuration says.
const commonSettings = `[commit]
	gpgSign = false
[core]
	autocrlf = false
	eol = lf
	safecrlf = false
	attributesFile = /dev/null
	sparseCheckout = false
	splitIndex = false
	ignoreStat = false
	trustctime = true
	checkStat = default
	untrackedCache = false
[index]
	version = 2
[lfs]
	url = file:///dev/null
	skipDownloadErrors = true
	storage = lfs
`

// lfsSettings let the job's own git commands use git-lfs, on the objects that the clone has.
const lfsSettings = `[filter "lfs"]
	clean = git-lfs clean -- %f
	smudge = git-lfs smudge -- %f
	process = git-lfs filter-process
	required = true
`

// refuseChanges stands in for a required filter, whose program the clone does not have. It lets an unchanged file pass.
// Without it, the job's own `git add` would store what the filter is there to convert, such as a secret in plain text.
const refuseChanges = `test "$(git hash-object --stdin --no-filters)" = "$(git rev-parse -q --verify :0:%f)" && ` +
	`git cat-file blob :0:%f || ` +
	`{ echo %f cannot be added here: its git filter is not available in a private clone >&2; exit 1; }`

// init makes the repository, with its history and settings but no files.
func (w *Workspace) init(ctx context.Context) error {
	settings := commonSettings + git.FormatSetting("user.name", w.author.Name) + git.FormatSetting("user.email", w.author.Address)
	required := slices.Clone(w.origin().RequiredFilters)
	if _, err := exec.LookPath("git-lfs"); err == nil {
		settings += lfsSettings
	} else {
		required = append(required, "lfs")
	}
	for _, name := range required {
		for key, value := range map[string]string{"clean": refuseChanges, "smudge": "cat", "required": "true"} {
			settings += git.FormatSetting("filter."+name+"."+key, value)
		}
	}
	filters := append([]string{"lfs"}, required...)
	for key := range (git.Repo{Dir: "/"}).Settings(ctx, `^filter\..*\.`) { // those of this host's user
		if name := key[len("filter."):strings.LastIndex(key, ".")]; !slices.Contains(filters, name) {
			filters = append(filters, name)
			settings += git.FormatSetting("filter."+name+".process", "") + git.FormatSetting("filter."+name+".required", "false")
		}
	}
	w.repo = git.Offline(w.Dir)
	// The Source has the user's ignore rules. This is no setting of the clone, since the sandbox adds its own rules there.
	w.repo.Options = []string{"-c", "core.excludesFile=/dev/null"}
	for _, name := range filters { // an empty process switches a filter's other commands off too
		w.repo.Options = append(w.repo.Options, "-c", "filter."+name+".process=", "-c", "filter."+name+".required=false")
	}
	if err := w.source.Init(ctx, w.origin(), w.Dir, settings); err != nil {
		return err
	}
	for _, oid := range w.origin().LFS {
		if err := source.Link(w.source.LFSStore().Path(oid), w.lfs().Path(oid)); err != nil {
			return err
		}
	}
	return errors.Join(
		home.Append(w.gitPath("info", "exclude"), git.Lines(testRunnerCaches)+"node_modules/\n"+w.origin().Exclude),
		home.Append(w.gitPath("info", "attributes"), w.origin().Attributes),
	)
}
