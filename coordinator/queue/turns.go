package queue

import (
	"cmp"
	"slices"

	"mars/protocol"
)

// turns holds the jobs that are ready to run, and says whose turn it is: the repo with the fewest
// running jobs, and among those the one that has waited longest since its last start.
//
// Within a repo, jobs that need the same kind of worker share a lane, first in first out. Only the
// head of each lane is ever looked at, so jobs that no worker can take block no others and cost nothing.
type turns struct {
	repos  map[string]*repoTurn
	lanes  map[laneKey]*lane
	busy   map[exclusion]bool
	starts uint64 // counts the jobs started so far; a lastStart is its value at that moment
}

type repoTurn struct {
	running   int
	lastStart uint64
}

type laneKey struct {
	exclusion
	profile   protocol.Profile
	needsTree bool
	hasCommit bool
}

type lane struct {
	repo      *repoTurn
	waiting   []*entry
	lastStart uint64
}

// exclusion groups a repo's jobs of one kind. If alone is set, only one of them runs at a time, since each needs the
// repo's graph or its checkout to itself.
type exclusion struct {
	repo  string
	kind  protocol.Kind
	alone bool
}

func exclusionOf(job protocol.Job) exclusion {
	return exclusion{job.Repo.ID, job.Kind, job.Kind.Descriptor().OneAtATime || job.EditsInPlace()}
}

func laneOf(job protocol.Job) laneKey {
	return laneKey{exclusionOf(job), job.Profile, job.NeedsTree, job.Commit != ""}
}

func newTurns() *turns {
	return &turns{repos: map[string]*repoTurn{}, lanes: map[laneKey]*lane{}, busy: map[exclusion]bool{}}
}

func (t *turns) repo(id string) *repoTurn {
	if t.repos[id] == nil {
		t.repos[id] = &repoTurn{}
	}
	return t.repos[id]
}

// add puts a job in its lane, ahead of those that were submitted later.
func (t *turns) add(e *entry) {
	key := laneOf(e.Job)
	if t.lanes[key] == nil {
		t.lanes[key] = &lane{repo: t.repo(key.repo), lastStart: t.starts}
	}
	l := t.lanes[key]
	at := len(l.waiting)
	for at > 0 && l.waiting[at-1].Job.CreatedAt.After(e.Job.CreatedAt) {
		at--
	}
	l.waiting = slices.Insert(l.waiting, at, e)
}

// remove takes a job out of its lane, if it is there.
func (t *turns) remove(e *entry) {
	key := laneOf(e.Job)
	l := t.lanes[key]
	if l == nil {
		return
	}
	switch at := slices.Index(l.waiting, e); {
	case at == 0:
		l.waiting[0], l.waiting = nil, l.waiting[1:]
	case at > 0:
		l.waiting = slices.Delete(l.waiting, at, at+1)
	}
	if len(l.waiting) == 0 {
		delete(t.lanes, key)
	}
}

// next returns the job whose turn it is among those that can be placed, or nil.
func (t *turns) next(placeable func(protocol.Job) bool) *entry {
	var best *lane
	for key, l := range t.lanes {
		if (best == nil || l.before(best)) && !t.busy[key.exclusion] && placeable(l.waiting[0].Job) {
			best = l
		}
	}
	if best == nil {
		return nil
	}
	return best.waiting[0]
}

func (l *lane) before(other *lane) bool {
	return cmp.Or(
		cmp.Compare(l.repo.running, other.repo.running),
		cmp.Compare(l.repo.lastStart, other.repo.lastStart),
		cmp.Compare(l.lastStart, other.lastStart),
		l.waiting[0].Job.CreatedAt.Compare(other.waiting[0].Job.CreatedAt),
	) < 0
}

// start records that a job has been given to a worker.
func (t *turns) start(e *entry) {
	t.starts++
	key := laneOf(e.Job)
	if l := t.lanes[key]; l != nil {
		l.lastStart = t.starts
	}
	t.remove(e)
	repo := t.repo(key.repo)
	repo.running++
	repo.lastStart = t.starts
	if key.alone {
		t.busy[key.exclusion] = true
	}
}

// stop records that a started job no longer runs.
func (t *turns) stop(e *entry) {
	t.repo(e.Job.Repo.ID).running--
	delete(t.busy, exclusionOf(e.Job))
}
