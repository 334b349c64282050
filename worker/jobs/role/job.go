package role

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"

	"mars/configs/roles"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/tree"
	"mars/protocol"
	"mars/tools"
	"mars/tools/sandbox"
	"mars/worker/agent"
)

// reporter is what a job needs of its worker.
type reporter interface {
	HasTree() bool
	Trace(protocol.Event)
	Progress(protocol.Progress)
	NoRetry(context.Context) error
	OutsideUsers(context.Context, []protocol.SymbolName) (protocol.OutsideUsers, error)
}

// job is one role job that has its tree and its tools.
type job struct {
	Executor
	protocol.Job
	spec     protocol.RoleSpec
	root     string
	reporter reporter
	// lacks says which of the commit's content the tree does not have.
	lacks []string

	role     roles.Role
	model    chosenModel
	modelErr error // a preview needs no model
	session  *tools.Session

	result   protocol.RoleResult
	counters protocol.Counters
	// filesSaved means that no tool can have changed the clone since the last checkpoint.
	filesSaved atomic.Bool
}

func (e Executor) open(ctx context.Context, of protocol.Job, root string, to reporter) (*job, error) {
	j := &job{Executor: e, Job: of, spec: *of.Role, root: root, reporter: to, counters: protocol.Counters{}}
	if j.spec.Base != "" && !git.IsID(j.spec.Base) {
		return nil, failure.New(failure.Usage, "the job's base %q is not a commit id", j.spec.Base)
	}
	manifest, err := LoadManifest(ctx, tree.Tree{Root: root, Commit: j.userCommit()})
	if err != nil {
		return nil, err
	}
	if j.role, err = manifest.Role(j.spec.Name); err != nil {
		return nil, err
	}
	j.model, j.modelErr = j.chooseModel(ctx)
	j.result = protocol.RoleResult{
		Role: j.role.Name, Profile: j.Profile, Trust: j.role.TrustUnder(j.Trust, j.Profile), Checks: []protocol.Check{},
	}
	options := j.sessionOptions(manifest)
	if options.Base = cmp.Or(j.changeBase(ctx), j.userCommit()); options.Base == "" {
		options.Base, _ = git.Commit(ctx, root, "HEAD") // a folder may have no commit
	}
	j.session, err = tools.Open(options)
	return j, err
}

// userCommit is the commit that a person chose, from which the manifest and the set-up come: what
// an earlier role committed has no say in them. It is empty for a job in the checkout.
func (j *job) userCommit() string {
	if j.NeedsTree {
		return ""
	}
	return cmp.Or(j.spec.Base, j.Commit)
}

// LoadManifest reads a tree's roles, and checks that the tools they name exist.
func LoadManifest(ctx context.Context, t tree.Tree) (roles.Manifest, error) {
	manifest, err := roles.Load(ctx, t)
	if err != nil {
		return manifest, err
	}
	for _, name := range manifest.Names() {
		for _, tool := range manifest.Roles[name].Tools {
			if _, err := tools.Lookup(tool); err != nil {
				return manifest, fmt.Errorf("%s: roles.%s.tools: %w", roles.ManifestPath, name, err)
			}
		}
	}
	return manifest, nil
}

func isGraphTool(name string) bool { return strings.HasPrefix(name, "code_") }

func (j *job) sessionOptions(manifest roles.Manifest) tools.Options {
	cfg := *j.Config
	cfg.CodeIntel.Enabled = j.codeIntel().Enabled
	allowlist := slices.Clone(j.role.Tools)
	if j.spec.WithoutGraph {
		allowlist = slices.DeleteFunc(allowlist, isGraphTool)
	}
	o := tools.Options{
		Gates: tools.Gates{Profile: j.Profile, Trust: j.result.Trust, Allowlist: allowlist, Job: true},
		Root:  j.root, RepoID: j.Repo.ID, Role: j.role.Name, Roles: manifest.Names(), Home: j.Home, Config: &cfg, Program: j.Program,
		Sandbox: j.sandbox(), BeforePush: j.reporter.NoRetry, RecordCheck: j.recordCheck, WholeSuite: j.spec.WithoutGraph,
		// One output may fill a quarter of the context.
		MaxOutputBytes: min(tools.DefaultMaxOutputBytes, j.contextBytes()/4),
	}
	if j.reporter.HasTree() {
		o.Repo = j.Repo.Root
	}
	return o
}

func (j *job) sandbox() *sandbox.Sandbox {
	box := j.site().Sandbox(j.root)
	if j.spec.WithoutGraph { // a mars binary in the sandbox could build a graph of its own
		installed, _ := exec.LookPath("mars")
		box.Hidden = append(box.Hidden, slices.DeleteFunc([]string{j.Program, installed}, func(path string) bool { return path == "" })...)
	}
	return box
}

// recordCheck needs no lock, since the loop makes one call at a time.
func (j *job) recordCheck(_ context.Context, check protocol.Check) error {
	check.JobID = j.ID
	j.result.Checks = append(j.result.Checks, check)
	return nil
}

func (j *job) contextBytes() int { return j.model.ContextSize * agent.BytesPerToken }

func (j *job) maxTurns() int { return cmp.Or(max(j.spec.MaxTurns, 0), j.role.MaxTurns) }

func (j *job) offered() (names []string) {
	for _, tool := range j.session.Admitted() {
		names = append(names, tool.Name)
	}
	return names
}

func (j *job) offers(tool string) bool { return slices.Contains(j.offered(), tool) }

// withheld lists the role's tools that the profile or the trust level closes.
func (j *job) withheld() []string {
	offered := j.offered()
	return slices.DeleteFunc(slices.Clone(j.session.Allowlist), func(name string) bool { return slices.Contains(offered, name) })
}

func (j *job) trace(event protocol.Event) {
	event.Title, event.Text = j.Config.Model.Redact(event.Title), j.Config.Model.Redact(event.Text)
	if event.Type == protocol.EventReply {
		j.reporter.Progress(protocol.Progress{Stage: j.role.Name, Done: event.Turn, Total: j.maxTurns()})
	}
	j.reporter.Trace(event)
}

func (j *job) traceStart() {
	j.trace(protocol.Event{
		Type: protocol.EventStart, Text: "tools: " + strings.Join(j.offered(), ", "),
		Title: fmt.Sprintf("%s, under the %s profile with %s trust", j.role.Name, j.Profile, j.result.Trust),
	})
	names := j.withheld()
	if len(names) == 0 {
		return
	}
	remedy := "`mars trust set` raises the trust"
	switch {
	case j.Profile == protocol.ProfileObserver:
		remedy = "--execution-profile isolated allows edits"
	case j.result.Trust == j.role.Trust:
		remedy = "the manifest's trust_level allows no more"
	}
	j.trace(protocol.Event{Type: protocol.EventNotice, Title: fmt.Sprintf("without %s; %s", strings.Join(names, ", "), remedy)})
}
