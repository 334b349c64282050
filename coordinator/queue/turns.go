package queue

import (
	"cmp"
	"container/heap"
	"slices"

	"mars/protocol"
)

// turns holds the jobs that are ready to run, and says whose turn it is: the repo with the fewest
// running jobs, and among those the one that has waited longest since its last start.
//
// Within a repo, jobs that need the same kind of worker share a lane, first in first out. The lanes of all repos that need
// the same kind of worker share a heap. Only the first job of each heap is ever looked at, so jobs that no worker can take
// block no others, and the number of repos hardly matters.
type turns struct {
	repos  map[string]*repoTurn
	ready  map[workerNeed]*laneHeap
	starts uint64 // counts the jobs started so far; a lastStart is its value at that moment
}

type repoTurn struct {
	running   int
	lastStart uint64
	lanes     []*lane
	// busy lists the kinds of which a job is running that must run alone.
	busy []protocol.Kind
}

// workerNeed holds all of a job that decides whether a worker may take it.
type workerNeed struct {
	kind                        protocol.Kind
	profile                     protocol.Profile
	host                        string
	isGit, needsTree, hasCommit bool
}

type laneKey struct {
	workerNeed
	// alone means that only one such job of a kind runs in a repo at a time, since each needs the repo's graph or its
	// checkout to itself.
	alone bool
}

func laneOf(job *protocol.Job) laneKey {
	need := workerNeed{job.Kind, job.Profile, job.Repo.Host, job.Repo.Git, job.NeedsTree, job.Commit != ""}
	return laneKey{need, job.Kind.Descriptor().OneAtATime || job.EditsInPlace()}
}

type lane struct {
	laneKey
	repo      *repoTurn
	waiting   []*entry
	lastStart uint64
	position  int // in its heap
}

func newTurns() *turns {
	return &turns{repos: map[string]*repoTurn{}, ready: map[workerNeed]*laneHeap{}}
}

// change calls edit with a job's repo and lane. Whatever decides the order may change only in there, while the repo's lanes
// are out of their heaps. A lane is in its heap if its first job could start.
func (t *turns) change(e *entry, edit func(*repoTurn, *lane)) {
	repo := t.repos[e.Job.Repo.ID]
	if repo == nil {
		repo = &repoTurn{}
		t.repos[e.Job.Repo.ID] = repo
	}
	for _, l := range repo.lanes {
		if !l.isBlocked() {
			heap.Remove(t.ready[l.workerNeed], l.position)
		}
	}
	key := laneOf(&e.Job)
	at := slices.IndexFunc(repo.lanes, func(l *lane) bool { return l.laneKey == key })
	if at < 0 {
		at, repo.lanes = len(repo.lanes), append(repo.lanes, &lane{laneKey: key, repo: repo, lastStart: t.starts})
	}
	edit(repo, repo.lanes[at])
	repo.lanes = slices.DeleteFunc(repo.lanes, func(l *lane) bool { return len(l.waiting) == 0 })
	for _, l := range repo.lanes {
		if t.ready[l.workerNeed] == nil {
			t.ready[l.workerNeed] = &laneHeap{}
		}
		if !l.isBlocked() {
			heap.Push(t.ready[l.workerNeed], l)
		}
	}
}

// add puts a job in its lane, ahead of those that were submitted later.
func (t *turns) add(e *entry) {
	t.change(e, func(_ *repoTurn, l *lane) {
		at := len(l.waiting)
		for at > 0 && l.waiting[at-1].Job.CreatedAt.After(e.Job.CreatedAt) {
			at--
		}
		l.waiting = slices.Insert(l.waiting, at, e)
	})
}

// remove takes a job out of its lane, if it is there.
func (t *turns) remove(e *entry) {
	t.change(e, func(_ *repoTurn, l *lane) { l.remove(e) })
}

// start records that a job has been given to a worker.
func (t *turns) start(e *entry) {
	t.starts++
	t.change(e, func(repo *repoTurn, l *lane) {
		l.remove(e)
		repo.running++
		repo.lastStart, l.lastStart = t.starts, t.starts
		if l.alone {
			repo.busy = append(repo.busy, l.kind)
		}
	})
}

// stop records that a started job no longer runs.
func (t *turns) stop(e *entry) {
	t.change(e, func(repo *repoTurn, l *lane) {
		repo.running--
		if at := slices.Index(repo.busy, l.kind); l.alone && at >= 0 {
			repo.busy = slices.Delete(repo.busy, at, at+1)
		}
	})
}

// next returns the job whose turn it is among those that can be placed, or nil. placeable may look only at what a workerNeed holds.
func (t *turns) next(placeable func(protocol.Job) bool) *entry {
	var best *lane
	for _, lanes := range t.ready {
		if lanes.Len() == 0 {
			continue
		}
		if l := (*lanes)[0]; (best == nil || l.before(best)) && placeable(l.waiting[0].Job) {
			best = l
		}
	}
	if best == nil {
		return nil
	}
	return best.waiting[0]
}

func (l *lane) isBlocked() bool { return l.alone && slices.Contains(l.repo.busy, l.kind) }

func (l *lane) remove(e *entry) {
	switch at := slices.Index(l.waiting, e); {
	case at == 0:
		l.waiting[0], l.waiting = nil, l.waiting[1:]
	case at > 0:
		l.waiting = slices.Delete(l.waiting, at, at+1)
	}
}

func (l *lane) before(other *lane) bool {
	return cmp.Or(
		cmp.Compare(l.repo.running, other.repo.running),
		cmp.Compare(l.repo.lastStart, other.repo.lastStart),
		cmp.Compare(l.lastStart, other.lastStart),
		l.waiting[0].Job.CreatedAt.Compare(other.waiting[0].Job.CreatedAt),
	) < 0
}

// laneHeap implements heap.Interface, with the lane whose turn it is first.
type laneHeap []*lane

func (h *laneHeap) Len() int           { return len(*h) }
func (h *laneHeap) Less(i, j int) bool { return (*h)[i].before((*h)[j]) }

func (h *laneHeap) Swap(i, j int) {
	lanes := *h
	lanes[i], lanes[j] = lanes[j], lanes[i]
	lanes[i].position, lanes[j].position = i, j
}

func (h *laneHeap) Push(item any) {
	l := item.(*lane)
	l.position, *h = len(*h), append(*h, l)
}

func (h *laneHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = slices.Delete(*h, len(*h)-1, len(*h))
	return last
}
