package cross

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"mars/configs"
	"mars/indexer"
	"mars/indexer/graph"
	"mars/indexer/graphs"
	"mars/indexer/lang"
	"mars/indexer/lang/all"
	"mars/internal/home"
)

const (
	// maxChecked is how many trees a question compares with their graphs, beyond those that it has a reason to doubt.
	maxChecked = 64
	// maxOpen bounds the repos that are worked on at once, and with them the open files and the memory.
	maxOpen = 4
	// defaultPatience is how long a question goes on starting to index or link repos.
	defaultPatience = time.Minute
)

// Fleet is a set of repos on this host, which can be asked as one. It holds nothing open between questions.
type Fleet struct {
	Home     home.Home
	Settings configs.CodeIntel
	Repos    Repos
	// Patience is how long a question goes on starting slow work. What is left is named in the answer. A minute by default.
	Patience time.Duration
	// Progress, if set, hears how far the refresh of the current repo is.
	Progress func(indexer.Progress)
}

// question is the state of one question to a Fleet.
type question struct {
	Fleet
	members    []*member // as Repos
	languages  []lang.Language
	signature  uint64
	deadline   time.Time
	checksLeft int

	dependencies func() *dependencies
}

// member is a repo, and what one question has learnt of it.
type member struct {
	Repo
	graphPath string
	summary   *summary // nil if the repo could not be looked at
	checked   bool     // the tree has been compared with the graph
	unsaved   bool     // the files beside the graph may be older than summary

	mu      sync.Mutex
	problem error // the first that kept some of it from being looked at
}

func (f Fleet) newQuestion() *question {
	if f.Patience == 0 {
		f.Patience = defaultPatience
	}
	q := &question{Fleet: f, languages: all.Languages(), deadline: time.Now().Add(f.Patience), checksLeft: maxChecked}
	q.signature = signatureOf(q.languages)
	q.dependencies = sync.OnceValue(func() *dependencies { return findDependencies(q.members) })
	for _, r := range f.Repos {
		q.members = append(q.members, &member{Repo: r})
	}
	return q
}

// begin reads every summary, and makes those that are missing or in doubt.
func (f Fleet) begin(ctx context.Context) (*question, error) {
	q := f.newQuestion()
	err := forEach(ctx, q.members, func(_ context.Context, m *member) error {
		q.loadSummary(m)
		return nil
	})
	if err != nil {
		return nil, err
	}
	var doubted []*member
	for _, m := range q.members {
		if m.Current {
			doubted = slices.Insert(doubted, 0, m)
		} else if len(q.members) <= maxChecked || m.summary == nil || m.summary.Status != graph.Fresh || m.summary.Checkout == 0 {
			doubted = append(doubted, m)
		}
	}
	return q, q.check(ctx, doubted...)
}

// forEach runs do for some members, a few at a time. An error is the member's problem, unless ctx has ended.
func forEach(ctx context.Context, members []*member, do func(context.Context, *member) error) error {
	var group errgroup.Group
	queue := make(chan *member, len(members))
	for _, m := range members {
		queue <- m
	}
	close(queue)
	for range min(maxOpen, runtime.GOMAXPROCS(0), len(members)) {
		group.Go(func() error {
			for m := range queue {
				if ctx.Err() != nil {
					break
				}
				m.attempt(ctx, do)
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// attempt keeps a panic from ending a server: on this goroutine, no caller could catch it.
func (m *member) attempt(ctx context.Context, do func(context.Context, *member) error) {
	defer func() {
		if cause := recover(); cause != nil {
			m.fail(fmt.Errorf("mars crashed on it: %v", cause))
		}
	}()
	m.fail(do(ctx, m))
}

func (m *member) fail(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.problem == nil {
		m.problem = err
	}
}

var errOutOfTime = errors.New("time ran out before its turn; ask again to go on")

// inTime is asked before any work that is slow the first time and kept for the next.
func (q *question) inTime(m *member) error {
	if !m.Current && time.Now().After(q.deadline) {
		return errOutOfTime
	}
	return nil
}

// check brings the graphs and summaries of some members up to date with their trees.
func (q *question) check(ctx context.Context, members ...*member) error {
	return forEach(ctx, members, q.checkOne)
}

// checkSome is check for as many of the members as the question can still afford.
func (q *question) checkSome(ctx context.Context, members []*member) error {
	members = slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return m.checked })
	members = members[:min(len(members), q.checksLeft)]
	q.checksLeft -= len(members)
	return q.check(ctx, members...)
}

// readable returns the members that have a graph.
func (q *question) readable() []*member {
	return slices.DeleteFunc(slices.Clone(q.members), func(m *member) bool { return m.summary == nil })
}

// current returns the repo that the asker works in, or nil.
func (q *question) current() *member {
	if i := slices.IndexFunc(q.members, func(m *member) bool { return m.Current }); i >= 0 {
		return q.members[i]
	}
	return nil
}

func (q *question) member(r Repo) *member { return q.members[slices.Index(q.Repos, r)] }

func (q *question) open(m *member) (*indexer.Index, error) {
	options := graphs.Options(q.Home, q.Settings, m.Root)
	if m.Current {
		options.Progress = q.Progress
	}
	return indexer.Open(options)
}

// read calls use with a member's graph. As with indexer.Index.Read, it may call it again.
func (q *question) read(ctx context.Context, m *member, use func(graph.Reader) error) error {
	index, err := q.open(m)
	if err != nil {
		return err
	}
	defer index.Close()
	if m.checked && m.summary != nil && m.summary.Status == graph.Fresh {
		err := index.ReadVersion(ctx, m.summary.Version, graph.Freshness{Status: graph.Fresh}, use)
		if !errors.Is(err, indexer.ErrOtherVersion) {
			return err
		}
	}
	return q.readIndex(ctx, index, use)
}

func (q *question) readIndex(ctx context.Context, index *indexer.Index, use func(graph.Reader) error) error {
	if !q.Settings.Enabled {
		return index.ReadAsIs(ctx, use)
	}
	return index.Read(ctx, use)
}
