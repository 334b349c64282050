// Package publish turns finished work into a pull request: one commit, a push, a description and a commit status.
//
// The commit is mars's own, made from the work's last tree. A job's commits stay local, because a forge acts on commit
// messages and a model wrote those. The commit's id depends only on the work, and every later step looks before it
// writes, so Publish can be repeated after a crash at any point and still leaves one pull request.
package publish

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mars/coordinator/forge"
	"mars/internal/git"
	"mars/internal/tickets"
	"mars/protocol"
	"mars/tools"
)

// Change is finished work, with what is known of it.
type Change struct {
	// Title and Summary may come from anyone, and are made inert.
	Title   string `json:"title"`
	Summary string `json:"summary,omitempty"`
	// ExactTitle is set for a title that one of mars's own users has chosen, which may then name an issue or a ticket.
	ExactTitle bool `json:"exact_title,omitempty"`
	// The work is what lies between the commits From and Head. Base is where the pull request as a whole branched off.
	Base string `json:"base"`
	From string `json:"from"`
	Head string `json:"head"`

	Outcome      protocol.Outcome       `json:"outcome"`
	Reason       string                 `json:"reason,omitempty"`
	Verification *protocol.Verification `json:"verification,omitempty"`
	// Counters cover every job behind the pull request.
	Counters protocol.Counters `json:"counters,omitempty"`
	// Closes is the number of the issue that the pull request resolves, or 0.
	Closes int `json:"closes,omitempty"`
}

// Report is what publishing reads of a role job's or a script job's result.
type Report struct {
	Disposition  protocol.Disposition   `json:"disposition"`
	Verification *protocol.Verification `json:"verification"`
	Trust        protocol.Trust         `json:"trust"`
}

// ReportOf reads a finished job's result.
func ReportOf(job protocol.JobInfo) (report Report) {
	_ = json.Unmarshal(job.Result, &report) // a job that never started has no result
	return report
}

// ChangeOf is the work of one finished job.
func ChangeOf(job protocol.JobInfo, title string) Change {
	report := ReportOf(job)
	return Change{
		Title: title, Summary: report.Disposition.Reason, Base: job.Commit, From: job.Commit, Head: job.Head,
		Outcome: job.Outcome, Reason: job.OutcomeReason, Verification: report.Verification, Counters: job.Counters,
	}
}

// GoOnFrom empties a change, for more work on a pull request whose branch is at tip. The verdict so far does not hold for
// a tip that someone else has pushed.
func (c *Change) GoOnFrom(base, tip string, pushedByOthers bool) {
	c.Base, c.From, c.Head = base, tip, tip
	if pushedByOthers {
		c.Outcome, c.Reason, c.Verification = protocol.OutcomeUnverified, "no tests judged the commits that someone else pushed", nil
	}
}

// Add extends a change by a job that started from its Head, and reports whether that job worked on the code.
// The verdict on a change is that of the last such job.
func (l Local) Add(ctx context.Context, change *Change, job protocol.JobInfo) (edited bool, err error) {
	own := ChangeOf(job, change.Title)
	verdicts := []protocol.Outcome{protocol.OutcomeVerified, protocol.OutcomeUnverified, protocol.OutcomeTestsFailed}
	edited = slices.Contains(verdicts, job.Outcome)
	if edited {
		change.Outcome, change.Reason, change.Verification = own.Outcome, own.Reason, own.Verification
		change.Summary = strings.TrimSpace(change.Summary + "\n\n" + own.Summary)
	} else if job.Head != "" {
		files, err := git.Text(ctx, l.Root, "diff-tree", "-r", "--name-only", job.Commit, job.Head,
			"--", ":(exclude)"+tickets.Dir, ":(exclude)"+tools.DecisionsDir)
		if err != nil {
			return false, err
		}
		if files != "" || change.Outcome == "" {
			change.Outcome, change.Verification = protocol.OutcomeUnverified, nil
			change.Reason = fmt.Sprintf("no tests judged what the %s changed", job.Role)
		}
	}
	counters := protocol.Counters{}
	counters.Add(change.Counters)
	counters.Add(job.Counters)
	change.Head, change.Counters = cmp.Or(job.Head, change.Head), counters
	return edited, nil
}

// Pull is what a workflow stores of its pull request.
type Pull struct {
	// Key marks the description, so that the pull request is found again even if it was closed at once.
	Key    string `json:"key"`
	Branch string `json:"branch"`
	// Into is the branch that it asks to be merged into.
	Into string `json:"into"`
	// Tip is where mars last saw Branch on the forge. A push succeeds only if the branch is still there.
	Tip string `json:"tip,omitempty"`

	Number int         `json:"number,omitempty"`
	URL    string      `json:"url,omitempty"`
	State  forge.State `json:"state,omitempty"`
}

var (
	// ErrNothing means that the work changes no file, bookkeeping tickets aside.
	ErrNothing = errors.New("the work changes nothing that belongs in a pull request")
	// ErrUnpushed means that the work builds on a commit which is not on the forge.
	ErrUnpushed = errors.New("the work starts from a commit that is on no branch of the forge")
	// ErrForeignPull means that someone who may not write to the repo has opened a pull request from mars's branch.
	ErrForeignPull = errors.New("someone who may not write to the repo has opened a pull request from the branch")
)

// Final reports whether an error of Publish would come again however often it is repeated.
func Final(err error) bool {
	final := []error{ErrNothing, ErrUnpushed, ErrForeignPull, forge.ErrPushRefused, forge.ErrBranchMoved}
	return forge.IsRejected(err) || slices.ContainsFunc(final, func(kind error) bool { return errors.Is(err, kind) })
}

// Publish pushes a change and opens or updates its pull request, which is a draft unless the change is verified.
// It records in pull what it did, also if it fails later on.
func (t Target) Publish(ctx context.Context, pull *Pull, change Change) error {
	commit, err := t.Commit(ctx, change)
	if err != nil {
		return err
	}
	if err := t.push(ctx, pull, commit); err != nil {
		return err
	}
	if err := t.Repo.SetStatus(ctx, t.Repo.Path, commit, change.status()); err != nil {
		return err
	}
	files, err := t.changedFiles(ctx, change.Base, commit)
	if err != nil {
		return err
	}
	proposal := forge.Proposal{
		Branch: pull.Branch, Base: pull.Into, Title: change.title(), Body: forge.Mark(change.describe(files), pull.Key),
		Draft: change.Outcome != protocol.OutcomeVerified,
	}
	found, exists, err := t.find(ctx, *pull)
	switch {
	case err != nil:
	case !exists:
		found, err = t.Repo.OpenPull(ctx, t.Repo.Path, proposal)
	case found.State == forge.Open:
		proposal.Title = found.PlainTitle() // a person may have improved it
		err = t.Repo.EditPull(ctx, found, proposal)
	}
	if err == nil {
		pull.Number, pull.URL, pull.State = found.Number, found.URL, found.State
	}
	return err
}

func (t Target) push(ctx context.Context, pull *Pull, commit string) error {
	remote, err := t.Remote(ctx)
	if err != nil {
		return err
	}
	defer remote.Close()
	err = remote.Push(ctx, pull.Branch, commit, pull.Tip)
	if errors.Is(err, forge.ErrBranchMoved) {
		// The push may have worked before a crash, and a person may have built on it since.
		if tip, fetchErr := remote.FetchBranch(ctx, pull.Branch); fetchErr != nil || !git.Reaches(ctx, t.Root, tip, commit) {
			return fmt.Errorf("%s: %w", pull.Branch, err)
		}
	} else if err != nil {
		return err
	}
	pull.Tip = commit
	return nil
}

func (t Target) find(ctx context.Context, pull Pull) (found forge.Issue, exists bool, err error) {
	if pull.Number != 0 {
		found, err = t.Repo.Issue(ctx, t.Ref(pull))
		return found, true, err
	}
	pulls, err := t.Repo.Pulls(ctx, t.Repo.Path, pull.Branch)
	if err != nil {
		return found, false, err
	}
	self, err := t.Repo.Self(ctx)
	if err != nil {
		return found, false, err
	}
	for _, p := range pulls {
		switch own := strings.EqualFold(p.Author.Login, self); {
		case own && (p.State == forge.Open || forge.MarkOf(p.Body) == pull.Key):
			return p, true, nil
		case p.State == forge.Open:
			// Whoever opened a pull request can rewrite what mars says in it, so only a writer's is taken over.
			if writer, err := t.Repo.CanWrite(ctx, t.Repo.Path, p.Author); err != nil || writer {
				return p, true, err
			}
			return found, false, fmt.Errorf("%w: close %s, and try again", ErrForeignPull, p.URL)
		}
	}
	return found, false, nil
}
