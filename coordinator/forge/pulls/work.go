package pulls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mars/configs/roles"
	"mars/coordinator/forge"
	"mars/coordinator/forge/publish"
	"mars/coordinator/workflow"
	"mars/coordinator/workflow/lifecycle"
	"mars/internal/failure"
	"mars/internal/plain"
	"mars/protocol"
)

const (
	// maxRounds ends a conversation that will not end, as with a CI account that comments on every push.
	maxRounds = 20
	// messageBytes bounds the comments that one round is given, and quoteBytes what a comment repeats of a model's words.
	messageBytes = 32 << 10
	quoteBytes   = 6000
)

// phase is what a Work does next.
type phase string

const (
	starting   phase = "starting"
	awaiting   phase = "awaiting"   // the job or the lifecycle that was given --pr
	working    phase = "working"    // a round
	concluding phase = "concluding" // publish what the round made, or say why there is nothing
	asking     phase = "asking"     // wait for an answer
	following  phase = "following"  // wait for review comments, or for the merge
)

// Work takes a change to its pull request, and follows that until it is merged or closed.
//
// It goes in rounds, each of which is a lifecycle. The first starts from the issue. A writer's answer or review starts
// another, whose first job continues the conversation of an earlier one. The state is saved between phases, so a round's
// starting commit and message are fixed before its first job exists, and every post has a key that a repeat finds.
type Work struct {
	env *Env

	Phase phase `json:"phase"`
	// Issue is nil for --pr. Job or Lifecycle is then the id of what is to be published.
	Issue     *forge.Ref `json:"issue,omitempty"`
	Job       string     `json:"job,omitempty"`
	Lifecycle string     `json:"lifecycle,omitempty"`
	// Declined is a reason not to start, which is posted on the issue.
	Declined string `json:"declined,omitempty"`
	// Task is the issue's text as it stood when it was labelled.
	Task     string             `json:"task"`
	Settings lifecycle.Settings `json:"settings"`

	Rounds int                  `json:"rounds"`
	Round  *lifecycle.Lifecycle `json:"round,omitempty"`
	// Feedback is all that writers have said since the start. Seen holds the ids of the comments that were read or passed over.
	Feedback string   `json:"feedback,omitempty"`
	Seen     []string `json:"seen,omitempty"`
	// Last is the last job, and Author the last that changed the code.
	Last   pastJob `json:"last,omitzero"`
	Author pastJob `json:"author,omitzero"`

	// Untrusted says that the engineer last ran with no right to edit.
	Untrusted bool `json:"untrusted,omitempty"`

	Change publish.Change `json:"change"`
	Pull   publish.Pull   `json:"pull"`
	// Unnoted lists the jobs that do not show the pull request's URL yet.
	Unnoted []string `json:"unnoted,omitempty"`
}

// pastJob is a job whose conversation a later round can continue.
type pastJob struct {
	Job  string `json:"job"`
	Role string `json:"role"`
	// Said is the reason that the role gave with its disposition.
	Said    string           `json:"said,omitempty"`
	Outcome protocol.Outcome `json:"outcome"`
}

// NewPull returns the Work that publishes a job or a lifecycle when it has finished. into is the branch to merge into.
func NewPull(jobID, lifecycleID, task, into string, settings lifecycle.Settings) *Work {
	return &Work{
		Phase: awaiting, Job: jobID, Lifecycle: lifecycleID, Task: task, Settings: settings,
		Change: publish.Change{Title: task}, Pull: publish.Pull{Into: into},
	}
}

// AwaitAgain has a Work that stopped short of a pull request wait again for its job or its lifecycle.
func (w *Work) AwaitAgain(run *workflow.Run) {
	if w.Pull.Number == 0 && run.CancelledBy == "" {
		*w = *NewPull(w.Job, w.Lifecycle, w.Task, w.Pull.Into, w.Settings)
		run.Resume()
	}
}

// step is a Work during one call of Advance.
type step struct {
	*Work
	run    *workflow.Run
	target publish.Target
}

// Advance goes through phase after phase until one has to wait.
func (w *Work) Advance(ctx context.Context, run *workflow.Run) error {
	target, err := w.env.target(ctx, run)
	if err != nil {
		return keepTrying(err)
	}
	return keepTrying(step{w, run, target}.advance(ctx))
}

func (s step) advance(ctx context.Context) error {
	if s.Phase != awaiting {
		s.run.WakeAt(time.Now().Add(s.target.Repo.Settings.Interval()))
	}
	if err := s.endIfClosed(ctx); err != nil {
		return err
	}
	phases := map[phase]func(context.Context) error{
		starting: s.start, awaiting: s.await, working: s.work, concluding: s.conclude, asking: s.listen, following: s.listen,
	}
	for before := phase(""); s.Phase != before && s.run.State == protocol.WorkflowRunning; {
		before = s.Phase
		if err := phases[s.Phase](ctx); err != nil {
			return err
		}
		if err := s.run.Save(ctx); err != nil {
			return err
		}
	}
	return nil
}

// endIfClosed reads the issue first: a merge closes the issue too, and must not look like a cancel.
func (s step) endIfClosed(ctx context.Context) (err error) {
	var issue, pull forge.Issue
	if s.Issue != nil {
		issue, err = readIssue(ctx, s.target.Repo, *s.Issue)
	}
	if s.Pull.Number != 0 && err == nil {
		pull, err = readIssue(ctx, s.target.Repo, s.target.Ref(s.Pull))
	}
	switch {
	case err != nil:
	case pull.State == forge.Merged:
		s.run.Finish(protocol.WorkflowSucceeded, string(forge.Merged), pull.String()+" was merged")
	case pull.State == forge.Closed:
		cancel(s.run, pull.Ref)
	case issue.State == forge.Closed:
		cancel(s.run, issue.Ref)
	}
	return err
}

// start begins the first round at the default branch's newest commit.
func (s step) start(ctx context.Context) error {
	if s.Declined != "" {
		return s.finish(ctx, protocol.WorkflowCancelled, "declined", s.Declined, "")
	}
	remote, err := s.target.Remote(ctx)
	if err != nil {
		return err
	}
	defer remote.Close()
	branches, err := remote.Branches(ctx)
	if err != nil {
		return err
	}
	base, err := remote.FetchBranch(ctx, branches.Default)
	if err != nil {
		return err
	}
	branch := fmt.Sprintf("%sissue-%d", protocol.BranchPrefix, s.Issue.Number)
	s.Pull = publish.Pull{Key: s.run.ID, Branch: branch, Into: branches.Default}
	for n := 2; branches.Heads[s.Pull.Branch] != ""; n++ {
		s.Pull.Branch = fmt.Sprintf("%s-%d", branch, n)
	}
	s.Change.Base, s.Change.From, s.Change.Head, s.Change.Closes = base, base, base, s.Issue.Number
	greeting := fmt.Sprintf("mars has started on this, as workflow `%s`. Closing the issue stops it.", s.run.ID)
	if err := s.say(ctx, "start", greeting); err != nil {
		return err
	}
	return s.beginRound(ctx, pastJob{Role: roles.Planner}, "")
}

// beginRound prepares a lifecycle that goes on from the change as it stands. Its first job continues from's conversation.
func (s step) beginRound(ctx context.Context, from pastJob, message string) error {
	settings := s.Settings
	settings.StepPrefix = fmt.Sprintf("%d.", s.Rounds+1)
	if limit := settings.Limits.MaxCostUSD; limit > 0 {
		settings.Limits.MaxCostUSD = max(s.Change.Counters.CostLeft(limit), 1e-6) // 0 would lift the limit
	}
	round, err := lifecycle.Begin(ctx, s.target.Root, s.Change.Head, cmp.Or(s.Task, "Act on the review.")+s.Feedback, settings)
	if err != nil {
		return err
	}
	round.Base, round.Branch = s.Change.Base, protocol.BranchPrefix+s.run.ID
	if s.Pull.Number != 0 { // the rounds after a push start from the forge's commit, which the first branch does not hold
		round.Branch += fmt.Sprint("-", s.Rounds+1)
	}
	round.Queue, round.Continues, round.Message = []string{from.Role}, from.Job, message
	s.Round, s.Phase = round, working
	s.Rounds++
	return nil
}

func (s step) work(ctx context.Context) error {
	if err := s.Round.Continue(ctx, s.run); err != nil {
		return err
	}
	if s.run.State == protocol.WorkflowPaused { // the model could not be reached; a comment tries again
		s.run.Resume()
	} else if s.Round.Status == lifecycle.Running {
		return nil
	}
	return s.takeLifecycle(ctx, s.Round)
}

// await waits for the job or the lifecycle that was given --pr.
func (s step) await(ctx context.Context) error {
	s.run.Await(s.Job + s.Lifecycle)
	s.run.Report(string(lifecycle.Running), "waiting for "+s.Job+s.Lifecycle)
	s.Pull.Key = s.run.ID
	if s.Lifecycle != "" {
		w, err := s.env.Coordinator.Workflow(ctx, s.Lifecycle)
		if err != nil || !w.State.Final() {
			return err
		}
		l, err := lifecycle.Of(w)
		if err != nil {
			return err
		}
		s.Pull.Branch, s.Change.Base, s.Change.From, s.Change.Head = l.Branch, l.Base, l.Base, l.Base
		return s.takeLifecycle(ctx, l)
	}
	job, err := s.env.Coordinator.Job(ctx, s.Job)
	if err != nil || !job.State.Final() {
		return err
	}
	s.Pull.Branch, s.Change.Base, s.Change.From, s.Change.Head = job.Branch, job.Commit, job.Commit, job.Commit
	return s.take(ctx, []protocol.JobInfo{job}, "")
}

func (s step) takeLifecycle(ctx context.Context, l *lifecycle.Lifecycle) error {
	var jobs []protocol.JobInfo
	for _, done := range l.Steps {
		job, err := s.env.Coordinator.Job(ctx, done.JobID)
		if err != nil {
			return err
		}
		jobs = append(jobs, job)
	}
	return s.take(ctx, jobs, l.Status)
}

// take adds finished jobs to the change. status is how their lifecycle ended, if they had one.
func (s step) take(ctx context.Context, jobs []protocol.JobInfo, status lifecycle.Status) error {
	change, author, last := s.Change, s.Author, pastJob{}
	var ids []string
	for _, job := range jobs {
		report := publish.ReportOf(job)
		last = pastJob{job.ID, job.Role, report.Disposition.Reason, job.Outcome}
		if job.Role == roles.Engineer {
			s.Untrusted = report.Trust == protocol.TrustObserver
		}
		edited, err := s.target.Add(ctx, &change, job)
		if err != nil {
			return err
		}
		if edited {
			author = last
		}
		if job.State == protocol.StateCancelled {
			status = lifecycle.Cancelled
		}
		ids = append(ids, job.ID)
	}
	switch {
	case status == lifecycle.Cancelled || status == lifecycle.Abandoned:
		s.run.Finish(protocol.WorkflowCancelled, string(status), "its job was cancelled")
	case status == lifecycle.Running:
		last.Outcome, last.Said = protocol.OutcomeNeedsInput, ""
	case last.Outcome == protocol.OutcomeNeedsInput:
	case change.Outcome.Failed():
	case last.Outcome.Failed() || last.Outcome == protocol.OutcomeChangesRequested:
		// The tests may pass, but the roles did not finish.
		change.Outcome, change.Reason = last.Outcome, cmp.Or(last.Said, "the "+last.Role+" did not finish")
	}
	s.Change, s.Author, s.Last, s.Unnoted, s.Round, s.Phase = change, author, last, append(s.Unnoted, ids...), nil, concluding
	return nil
}

// conclude acts on what the last round came to.
func (s step) conclude(ctx context.Context) error {
	if _, canTalk := s.place(); canTalk && s.Last.Outcome == protocol.OutcomeNeedsInput {
		return s.ask(ctx)
	}
	pull := s.Pull // kept only on success, so that a repeat takes the same path
	err := s.target.Publish(ctx, &pull, s.Change)
	switch followUp := s.Pull.Number != 0; {
	case err == nil:
		return s.published(ctx, pull)
	case !publish.Final(err):
		return err
	case errors.Is(err, publish.ErrNothing):
		return s.madeNothing(ctx)
	case followUp && errors.Is(err, forge.ErrBranchMoved) && s.Rounds < maxRounds:
		return s.followUp(ctx, "Someone pushed to the branch while you worked, so your last change was set aside. "+
			"Your tree now holds their commits. Make the change again, as far as it is still needed.")
	case followUp:
		return s.reply(ctx, "mars could not push its change."+quote(err.Error()))
	}
	return s.finish(ctx, protocol.WorkflowFailed, "refused", "mars could not publish its change.", failure.Line(err))
}

func (s step) published(ctx context.Context, pull publish.Pull) error {
	repo, err := s.run.Repo(ctx, s.run.Repos[0])
	if err != nil {
		return err
	}
	for _, id := range s.Unnoted {
		if err := s.env.NotePull(ctx, id, pull.URL); err != nil {
			return err
		}
	}
	if s.Pull.Number != 0 {
		err = s.reply(ctx, fmt.Sprintf("mars pushed %s (%s).%s", pull.Tip, s.Change.Verdict(), quote(s.Author.Said)))
	} else {
		err = s.say(ctx, "pull", fmt.Sprintf("mars opened %s (%s).", pull.URL, s.Change.Verdict()))
	}
	if err != nil {
		return err
	}
	s.Pull, s.run.URL, s.Unnoted, s.Phase = pull, pull.URL, nil, following
	if s.Issue == nil && (!repo.Issues || s.env.Private) {
		s.run.Finish(protocol.WorkflowSucceeded, "published", string(s.Change.Outcome))
	}
	return nil
}

func (s step) madeNothing(ctx context.Context) error {
	switch {
	case s.Last.Outcome.Failed() && s.Pull.Number != 0:
		return s.reply(ctx, fmt.Sprintf("mars could not make the change. `mars jobs show %s` says why.", s.Last.Job))
	case s.Pull.Number != 0:
		return s.reply(ctx, "mars changed nothing."+quote(s.Last.Said))
	case s.Last.Outcome.Failed():
		return s.finish(ctx, protocol.WorkflowFailed, string(s.Last.Outcome),
			fmt.Sprintf("mars could not make the change. `mars jobs show %s` says why.", s.Last.Job), "")
	case s.Untrusted:
		return s.finish(ctx, protocol.WorkflowFailed, string(protocol.OutcomeNoChange),
			"mars changed nothing, because its engineer has observer trust in this repo. `mars trust set` raises that.", "")
	case s.Settings.Profile == protocol.ProfileObserver:
		return s.finish(ctx, protocol.WorkflowSucceeded, string(lifecycle.Planned),
			"mars runs under the observer profile here, so it changed nothing.", s.Last.Said)
	}
	return s.finish(ctx, protocol.WorkflowSucceeded, string(s.Last.Outcome), "mars changed nothing.", s.Last.Said)
}

// ask posts a role's question. On an issue, only what is written from now on can be the answer.
func (s step) ask(ctx context.Context) error {
	ref, _ := s.place()
	thread, err := s.target.Repo.Thread(ctx, ref)
	if err != nil {
		return err
	}
	if key := s.key("question"); !thread.Posted[key] {
		if !ref.Pull {
			s.markSeen(ref, thread.Others)
		}
		if err := s.run.Save(ctx); err != nil {
			return err
		}
		text := "mars needs an answer before it can go on." + quote(s.Last.Said)
		if s.Last.Said == "" {
			text = fmt.Sprintf("mars could not go on. `mars jobs show %s` says why.", s.Last.Job)
		}
		text += "\n\nA comment here by someone who may write to this repo continues the work."
		if err := s.target.Repo.Comment(ctx, ref, forge.Mark(text, key)); err != nil {
			return err
		}
	}
	s.Phase = asking
	return nil
}

// listen starts a round when a writer has answered or reviewed.
func (s step) listen(ctx context.Context) error {
	if s.Phase == asking {
		s.run.Report(forge.NeedsInput, cmp.Or(s.Last.Said, "job "+s.Last.Job+" could not go on"))
	} else {
		s.run.Report("in_review", string(s.Change.Outcome))
	}
	repo, err := s.run.Repo(ctx, s.run.Repos[0])
	if err != nil || !repo.Issues || !repo.Registered {
		return err
	}
	ref, _ := s.place()
	thread, err := s.target.Repo.Thread(ctx, ref)
	if err != nil {
		return err
	}
	message, err := s.writersWords(ctx, ref, thread.Others)
	if err != nil {
		return err
	}
	before := s.Feedback
	s.Feedback, _ = plain.Cut(s.Feedback+message, 2*messageBytes)
	switch {
	case message == "":
	case s.Rounds >= maxRounds:
		err = s.finish(ctx, protocol.WorkflowFailed, "round_limit", fmt.Sprintf("mars stops here, after %d rounds.", s.Rounds), "")
	case s.Phase == asking:
		err = s.beginRound(ctx, s.Last, "Go on with the task, given this answer."+message)
	default:
		const request = "Your change is under review. Act on these comments. If they ask for no change, answer and record no_work."
		err = s.followUp(ctx, request+message)
	}
	if err != nil {
		s.Feedback = before
		return err
	}
	s.markSeen(ref, thread.Others)
	return nil
}

// followUp begins a round at the branch's newest commit on the forge, whoever pushed it.
func (s step) followUp(ctx context.Context, message string) error {
	remote, err := s.target.Remote(ctx)
	if err != nil {
		return err
	}
	defer remote.Close()
	tip, err := remote.FetchBranch(ctx, s.Pull.Branch)
	if err != nil {
		return err
	}
	base, err := s.target.ForkPoint(ctx, remote, s.Pull.Into, tip)
	if err != nil {
		return err
	}
	before := *s.Work
	s.Change.GoOnFrom(base, tip, tip != s.Pull.Tip)
	s.Pull.Tip = tip
	if err = s.beginRound(ctx, cmp.Or(s.Author, s.Last), message); err != nil {
		*s.Work = before
	}
	return err
}

// writersWords puts together the unread comments of people who may write to the repo. An approval asks for nothing.
func (s step) writersWords(ctx context.Context, ref forge.Ref, comments []forge.Comment) (string, error) {
	var text strings.Builder
	writers := map[forge.User]bool{}
	for _, c := range comments {
		if c.Approval || c.Author.Bot || forge.MarkOf(c.Body) != "" || slices.Contains(s.Seen, seenID(ref, c)) {
			continue
		}
		if _, asked := writers[c.Author]; !asked {
			isWriter, err := s.env.isWriter(ctx, s.target.Repo, c.Author)
			if err != nil {
				return "", err
			}
			writers[c.Author] = isWriter
		}
		if writers[c.Author] && c.Path != "" {
			fmt.Fprintf(&text, "\n\n%s wrote on %s:%d:\n%s", c.Author.Login, c.Path, c.Line, c.Body)
		} else if writers[c.Author] {
			fmt.Fprintf(&text, "\n\n%s wrote:\n%s", c.Author.Login, c.Body)
		}
	}
	message, cut := plain.Cut(text.String(), messageBytes)
	if cut {
		message += "\n[The comments are cut here. Say in your answer that you have not read them all.]"
	}
	return message, nil
}

func seenID(ref forge.Ref, c forge.Comment) string {
	return strings.TrimPrefix(ref.String(), ref.Repo) + "/" + c.ID
}

func (s step) markSeen(ref forge.Ref, comments []forge.Comment) {
	for _, c := range comments {
		s.Seen = append(s.Seen, seenID(ref, c))
	}
	slices.Sort(s.Seen)
	s.Seen = slices.Compact(s.Seen)
}

// place is where mars talks to people: on the pull request once there is one, and until then on the issue, if any.
func (s step) place() (ref forge.Ref, exists bool) {
	if s.Pull.Number != 0 {
		return s.target.Ref(s.Pull), true
	} else if s.Issue != nil {
		return *s.Issue, true
	}
	return forge.Ref{}, false
}

// key names a post of this round.
func (s step) key(what string) string { return fmt.Sprintf("%s/%d/%s", s.run.Key, s.Rounds, what) }

// say posts a comment once. One that the forge will never take, as on a locked issue, does not hold the work up.
func (s step) say(ctx context.Context, what, text string) error {
	ref, exists := s.place()
	if !exists {
		return nil
	}
	err := s.target.Repo.CommentOnce(ctx, ref, s.key(what), text)
	if forge.IsRejected(err) {
		s.env.Log.Warn().Err(err).Str("workflow", s.run.ID).Msg("the forge refused a comment")
		return nil
	}
	return err
}

// reply ends a round on an open pull request.
func (s step) reply(ctx context.Context, text string) error {
	err := s.say(ctx, "reply", text)
	if err == nil {
		s.Phase = following
	}
	return err
}

// finish ends the workflow with a comment. text is mars's own, and detail anyone's.
func (s step) finish(ctx context.Context, state protocol.WorkflowState, status, text, detail string) error {
	err := s.say(ctx, "end", text+quote(detail))
	if err == nil {
		s.run.Finish(state, status, strings.TrimSpace(text+" "+detail))
	}
	return err
}

func quote(text string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	return "\n\n" + forge.Quote(text, quoteBytes)
}
