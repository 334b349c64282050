// Package repos keeps the coordinator's list of repos.
//
// A repo has a stored id, under which its records are kept. Its path and its remote URL are only
// attributes, so a repo that moves keeps its id. The Registry finds a repo by any of its names, and
// registers, moves and ejects it. A repo on a git server is worked on through a mirror (mirror.go),
// and the Poller keeps the graphs of the registered repos fresh.
package repos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/internal/plain"
	"mars/internal/repo"
	"mars/protocol"
)

const maxGroups = 64

// Registry finds and changes the stored repos.
type Registry struct {
	*store.Databases
	// GitEnv, if set, returns the variables with which git signs in at a remote's URL.
	GitEnv func(ctx context.Context, remoteURL string) ([]string, error)

	locks sync.Map // a *sync.RWMutex for each repo's id: see Hold
}

// Find returns the known repo in scope that has this id, name, remote URL or absolute path. Its
// error is the same for a repo out of scope as for one that does not exist.
func (r *Registry) Find(ctx context.Context, name string, scope protocol.Scope) (protocol.RepoInfo, error) {
	name = plain.WithoutPasswords(name)
	known, err := r.exact(ctx, name)
	if err != nil {
		return protocol.RepoInfo{}, err
	}
	if known != nil && scope.Has(known.ID) {
		return *known, nil
	}
	all, err := r.Ledger.Repos(ctx, scope)
	if err != nil {
		return protocol.RepoInfo{}, err
	}
	var ids []string
	for _, other := range all {
		if other.Name == name || other.Remote != "" && name != "" && hostAndPath(other.Remote) == hostAndPath(name) {
			known, ids = &other, append(ids, other.ID)
		}
	}
	switch {
	case len(ids) == 1:
		return *known, nil
	case len(ids) > 1:
		return protocol.RepoInfo{}, failure.New(failure.Usage, "%d repos go by the name %s", len(ids), name).
			Try("use one of the ids %s", strings.Join(ids, ", "))
	case strings.Contains(name, "://"):
		return protocol.RepoInfo{}, failure.New(failure.NotFound, "%s is not registered", name).Try("run `mars register --remote` with that URL")
	}
	return protocol.RepoInfo{}, failure.New(failure.NotFound, "repo %s does not exist, or mars does not know it", name).
		Try("`mars repos` lists the names and ids")
}

// exact returns the repo with this id, or the one that holds this path, or nil.
func (r *Registry) exact(ctx context.Context, name string) (*protocol.RepoInfo, error) {
	if !filepath.IsAbs(name) {
		return r.Ledger.Repo(ctx, name)
	}
	if folder, err := repo.Resolve(ctx, name); err == nil {
		name = folder.Root
	} else if gone, err := repo.RealPath(name); err == nil {
		name = gone
	}
	return r.Ledger.RepoAt(ctx, name)
}

// hostAndPath drops what differs between the URLs of one repo: the scheme, the user, and .git at the end.
func hostAndPath(remoteURL string) string {
	place := remoteURL
	if parsed, err := url.Parse(remoteURL); err == nil && strings.Contains(remoteURL, "://") {
		place = parsed.Host + parsed.Path
	} else if host, path, isSCP := strings.Cut(remoteURL, ":"); isSCP {
		place = host[strings.LastIndex(host, "@")+1:] + "/" + path
	}
	return strings.TrimSuffix(strings.TrimRight(place, "/"), ".git")
}

// Locate is Find over the whole fleet, except that it also describes a folder which is not known
// yet. Such a repo has the id that Add would give it.
func (r *Registry) Locate(ctx context.Context, name string) (info protocol.RepoInfo, known bool, err error) {
	if !filepath.IsAbs(name) {
		info, err = r.Find(ctx, name, nil)
		return info, true, err
	}
	folder, folderErr := repo.Resolve(ctx, name)
	if folderErr != nil || !folder.Git && exists(filepath.Join(folder.Root, "HEAD")) {
		// It may be a repo whose folder has gone, or a bare repo of which there is a mirror.
		if info, err := r.Find(ctx, name, nil); err == nil {
			return info, true, nil
		}
	}
	if folderErr != nil {
		return info, false, folderErr
	}
	if stored, err := r.Ledger.RepoAt(ctx, folder.Root); err != nil {
		return info, false, err
	} else if stored != nil {
		return *stored, true, nil
	}
	info = protocol.RepoInfo{ID: folder.ID, Name: filepath.Base(folder.Root), Root: folder.Root}
	// A repo that has moved away from this path keeps the id that the path gives, and its records.
	for n := 2; ; n++ {
		switch taken, err := r.Ledger.Repo(ctx, info.ID); {
		case taken == nil:
			return info, false, cmp.Or(err, folder.OutsideHome(ctx, r.Home.Dir))
		case taken.Root == folder.Root: // another call has added it just now
			return *taken, true, nil
		}
		info.ID = fmt.Sprintf("%s-%d", folder.ID, n)
	}
}

// Add is Locate, and makes the repo known if it is not. scratch marks a new one as a throwaway.
func (r *Registry) Add(ctx context.Context, name string, scratch bool) (protocol.RepoInfo, error) {
	info, known, err := r.Locate(ctx, name)
	if known || err != nil {
		return info, err
	}
	info.Scratch = scratch
	return info, r.Ledger.AddRepo(ctx, info)
}

// Hold keeps a repo from being moved or ejected until release is called. It refuses while that is going on.
func (r *Registry) Hold(info protocol.RepoInfo) (release func(), err error) {
	lock := r.lock(info.ID)
	if !lock.TryRLock() {
		return nil, failure.New(failure.Busy, "%s is being moved or ejected", info.Root).Try("try again shortly")
	}
	return lock.RUnlock, nil
}

func (r *Registry) lock(repoID string) *sync.RWMutex {
	lock, _ := r.locks.LoadOrStore(repoID, new(sync.RWMutex))
	return lock.(*sync.RWMutex)
}

// CancelFunc cancels a job, and returns once it has ended.
type CancelFunc func(ctx context.Context, jobID string) error

// whileIdle calls change when no job or workflow is at work on a repo, and none can start. A
// refresh of the graph is cancelled, since the server starts those by itself. Any other work is a
// reason to refuse.
func (r *Registry) whileIdle(ctx context.Context, info protocol.RepoInfo, cancel CancelFunc, change func() error) error {
	lock := r.lock(info.ID)
	lock.Lock()
	defer lock.Unlock()
	if err := r.CloseAbandoned(ctx); err != nil {
		return err
	}
	running, err := r.Ledger.Workflows(ctx, protocol.WorkflowFilter{RepoID: info.ID, State: protocol.WorkflowRunning, Limit: 1})
	if len(running) > 0 {
		return failure.New(failure.Refused, "the repo's %s %s is running", running[0].Kind, running[0].ID).
			Try("let it finish, or end it with `mars workflows cancel`")
	}
	queued, queuedErr := r.Ledger.Jobs(ctx, protocol.JobFilter{RepoID: info.ID, State: protocol.StateQueued})
	started, startedErr := r.Ledger.Jobs(ctx, protocol.JobFilter{RepoID: info.ID, State: protocol.StateRunning})
	if err := errors.Join(err, queuedErr, startedErr); err != nil {
		return err
	}
	unfinished := slices.Concat(queued, started)
	refusal := func(job protocol.JobInfo) error {
		return failure.New(failure.Refused, "the repo's job %s is unfinished", job.ID).Try("let it finish, or cancel it")
	}
	if at := slices.IndexFunc(unfinished, func(job protocol.JobInfo) bool { return !job.Kind.Descriptor().OneAtATime }); at >= 0 {
		return refusal(unfinished[at])
	}
	for _, job := range unfinished {
		if cancel(ctx, job.ID) != nil {
			return refusal(job)
		}
	}
	return change()
}

// Register registers a repo, after mirroring or moving it if the request says so.
func (r *Registry) Register(ctx context.Context, req protocol.Registration, cancel CancelFunc) (info protocol.RepoInfo, err error) {
	if err := checkRegistration(req); err != nil {
		return info, err
	}
	if req.Remote != "" {
		req.Repo, err = r.mirror(ctx, req.Remote)
	} else if req.MovedFrom != "" {
		err = r.move(ctx, req.MovedFrom, req.Repo, cancel)
	}
	if err != nil {
		return info, err
	}
	if info, err = r.Add(ctx, req.Repo, false); err != nil {
		return info, err
	}
	info.Registered, info.Scratch, info.Remote = true, false, cmp.Or(plain.WithoutPasswords(req.Remote), info.Remote)
	info.Schedules, info.Issues = *cmp.Or(req.Schedules, &info.Schedules), *cmp.Or(req.Issues, &info.Issues)
	info.Groups = slices.Compact(slices.Sorted(slices.Values(*cmp.Or(req.Groups, &info.Groups))))
	if err := r.Ledger.SaveRepo(ctx, info); err != nil {
		return info, err
	}
	return r.Find(ctx, info.ID, nil)
}

func checkRegistration(req protocol.Registration) error {
	if (req.Repo == "") == (req.Remote == "") || req.Remote != "" && req.MovedFrom != "" {
		return failure.New(failure.Usage, "name either a remote, or a repo and perhaps where it moved from")
	}
	isBadName := func(group string) bool { return !protocol.IsToken(group) }
	if req.Groups != nil && (len(*req.Groups) > maxGroups || slices.ContainsFunc(*req.Groups, isBadName)) {
		return failure.New(failure.Usage, "a repo can be in up to %d groups, each named with letters, digits, - and _", maxGroups)
	}
	return nil
}

// move gives the repo that was known as from the folder to. Its id and its records stay as they are.
func (r *Registry) move(ctx context.Context, from, to string, cancel CancelFunc) error {
	old, err := r.Find(ctx, from, nil)
	if failure.Is(err, failure.NotFound) {
		return failure.New(failure.NotFound, "mars has no records of a repo at %s", from).Try("`mars repos` lists the paths")
	} else if err != nil {
		return err
	}
	place, known, err := r.Locate(ctx, to)
	if err != nil || known && place.ID == old.ID {
		return err
	}
	if known && exists(r.Home.DB(place.ID)) {
		return failure.New(failure.Refused, "%s has records of its own", place.Root).
			Try("remove them with `mars eject --apply` there, or keep both")
	}
	return r.whileIdle(ctx, old, cancel, func() error {
		if err := r.Ledger.Forget(ctx, place.ID); err != nil {
			return err
		}
		return r.Move(ctx, old.ID, place.Root)
	})
}

// Unregister ends a repo's refreshes, its schedules and the work that its issues start. Its records stay.
func (r *Registry) Unregister(ctx context.Context, info protocol.RepoInfo) (protocol.RepoInfo, error) {
	if !info.Registered {
		return info, failure.New(failure.NotFound, "%s is not registered", info.Root).Try("`mars repos` lists those that are")
	}
	info.Registered, info.Schedules, info.Issues = false, false, false
	return info, r.Ledger.SaveRepo(ctx, info)
}
