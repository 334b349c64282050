package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"mars/configs"
	"mars/internal/failure"
)

const (
	// answerLimit is how long a ready server gets for one question, and graceLimit one that is not ready.
	answerLimit = 2 * time.Minute
	graceLimit  = 2 * time.Second
	// maxAsks bounds the repeats of a question to a server that keeps going back to work.
	maxAsks = 4

	// CallLimit is time enough for any one question.
	CallLimit = configs.MaxLSPReadyTimeout + 2*answerLimit
)

// Answer is a list, and how far it can be trusted.
type Answer[T any] struct {
	Trust
	Results []T `json:"results"`
}

// inquiry is one go at a question.
type inquiry struct {
	*client
	document *document
	trust    *Trust
	sources  map[string]source // by path, for placing results
	empty    bool              // whether the question found nothing
}

// question is asked of a server that has the inquiry's document open. It may be asked more than once.
// By giving errOutdated, at most once, it has itself put to a new server.
type question[T any] func(context.Context, *inquiry) ([]T, error)

// ask puts a question about a file to that file's server.
func ask[T any](ctx context.Context, p *Pool, file string, q question[T]) (Answer[T], error) {
	pr, err := p.projectOf(ctx, file)
	if err != nil {
		return Answer[T]{}, err
	}
	patience, cancel := context.WithTimeout(ctx, p.options.Settings.ReadyTimeout)
	defer cancel()
	s, err := p.acquire(patience, pr)
	if err != nil {
		return unready[T](pr, pr.server.name+" or its place in the pool is busy with other calls; ask again"), ctx.Err()
	}
	defer p.release(s)
	for crashed := false; ; {
		c, err := p.current(ctx, s)
		if err != nil {
			return Answer[T]{}, err
		}
		answer, err := converse(ctx, patience, c, pr, file, q)
		if !errors.Is(err, errExited) && !errors.Is(err, errOutdated) {
			return answer, err
		}
		c.stop()
		switch {
		case errors.Is(err, errOutdated):
		case !crashed:
			crashed = true
		case !c.started():
			return Answer[T]{}, c.failedToStart()
		default:
			return unready[T](pr, fmt.Sprintf("%s crashed twice (%s)", pr.server.name, c.process.lastWords())), nil
		}
	}
}

func unready[T any](pr project, why string) Answer[T] {
	answer := Answer[T]{pr.trust(), []T{}}
	answer.notIndexed(why)
	return answer
}

func (c *client) failedToStart() error {
	why := c.process.lastWords()
	if refused(c.greetErr) {
		why = c.greetErr.Error()
	}
	err := failure.New(failure.Refused, "%s did not start (%s)", c.server.name, why)
	if c.options.Confine != nil {
		return err.Try("check that %s runs, and that the sandbox mounts the folder it is installed in", c.Argv[0])
	}
	return err.Try("check that %s runs", c.Argv[0])
}

// converse waits for readiness while patience lasts, then asks. An answer counts as
// ready only if the server was so before it, and stayed so until it came.
func converse[T any](ctx, patience context.Context, c *client, pr project, file string, q question[T]) (Answer[T], error) {
	late := fmt.Sprintf("%s was still at work after %v (lsp.ready_timeout); ask again, or raise that limit",
		pr.server.name, c.options.Settings.ReadyTimeout)
	select {
	case <-c.greeted:
	case <-patience.Done():
		return unready[T](pr, late), ctx.Err()
	}
	if c.greetErr != nil {
		return Answer[T]{}, errExited
	}
	d, err := c.open(file)
	if err != nil {
		return Answer[T]{}, err
	}
	for asks := 1; ; asks++ {
		waitErr := c.awaitIndex(patience)
		relapses := observe(c, func(s *signals) int { return s.relapses })
		ready := waitErr == nil && observe(c, c.ready)
		answer, err := inquire(ctx, c, pr, d, ready, q)
		steady := ready && !superseded(err) && observe(c, func(s *signals) bool { return s.relapses == relapses })
		switch {
		case ctx.Err() != nil || errors.Is(err, errExited):
			return answer, errors.Join(ctx.Err(), err)
		case ready && errors.Is(err, context.DeadlineExceeded):
			return unready[T](pr, fmt.Sprintf("%s gave no answer in %v", pr.server.name, answerLimit)), nil
		case steady, err != nil && !refused(err) && !errors.Is(err, context.DeadlineExceeded):
			return answer, err
		case patience.Err() != nil:
			answer.notIndexed(late)
			return answer, nil
		case refused(waitErr) && !superseded(waitErr):
			answer.notIndexed("there is no telling, because " + waitErr.Error())
			return answer, nil
		case asks == maxAsks:
			answer.notIndexed(pr.server.name + " kept going back to work; ask again")
			return answer, nil
		}
	}
}

func (c *client) awaitIndex(ctx context.Context) error {
	c.indexed.Store(false)
	if err := c.absorb(ctx); err != nil {
		return err
	}
	if c.server.synchronize != nil {
		if err := c.server.synchronize(ctx, c); err != nil {
			return err
		}
	}
	c.indexed.Store(true)
	return c.await(ctx, c.ready)
}

func inquire[T any](ctx context.Context, c *client, pr project, d *document, ready bool, q question[T]) (Answer[T], error) {
	limit := graceLimit
	if ready {
		limit = answerLimit
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	answer := Answer[T]{pr.trust(), []T{}}
	in := &inquiry{client: c, document: d, trust: &answer.Trust, sources: map[string]source{}}
	results, err := q(ctx, in)
	answer.Results, in.empty = append(answer.Results, results...), len(results) == 0
	if ready && pr.semantic && c.server.doubt != nil && (err == nil || refused(err)) {
		why, doubtErr := c.server.doubt(ctx, in)
		if why != "" {
			// The doubt explains a refusal better than the server's own words do.
			answer.doubt(why)
			return answer, nil
		}
		err = cmp.Or(err, doubtErr)
	}
	if refused(err) && !superseded(err) && !pr.semantic {
		answer.Note(err.Error() + ".")
		return answer, nil
	}
	return answer, err
}
