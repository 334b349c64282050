package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"mars/internal/failure"
	"mars/internal/lazy"
)

// gitlab is the API of gitlab.com and of a self-managed GitLab.
type gitlab struct{ client *client }

func newGitLab(address string, token func(context.Context) (string, error)) *gitlab {
	return &gitlab{&client{base: address + "/api/v4", token: token}}
}

type gitlabUser struct {
	ID       int64  `json:"id"`
	Username string `json:"username"`
}

// gitlabBot matches the accounts behind project and group tokens, and service accounts.
var gitlabBot = lazy.Regexp(`^((project|group)_\d+_bot|service_account_)`)

func (u gitlabUser) user() User { return User{u.ID, u.Username, gitlabBot().MatchString(u.Username)} }

// gitlabIssue is an issue or a merge request.
type gitlabIssue struct {
	IID           int        `json:"iid"`
	URL           string     `json:"web_url"`
	Title         string     `json:"title"`
	Description   string     `json:"description"`
	Author        gitlabUser `json:"author"`
	State         string     `json:"state"`
	UpdatedAt     time.Time  `json:"updated_at"`
	Draft         bool       `json:"draft"`
	SHA           string     `json:"sha"`
	SourceBranch  string     `json:"source_branch"`
	TargetBranch  string     `json:"target_branch"`
	SourceProject int64      `json:"source_project_id"`
	TargetProject int64      `json:"target_project_id"`
}

func (i gitlabIssue) issue(repo string) Issue {
	state := State(i.State)
	if state != Closed && state != Merged { // opened, or locked while it is being merged
		state = Open
	}
	return Issue{
		Ref: Ref{repo, i.IID, i.TargetBranch != ""},
		URL: i.URL, Title: i.Title, Body: i.Description, Author: i.Author.user(), State: state, UpdatedAt: i.UpdatedAt,
		Draft: i.Draft, Head: i.SHA, Branch: i.SourceBranch, Base: i.TargetBranch,
	}
}

func gitlabIssues(repo string, items []gitlabIssue) []Issue {
	return convert(items, func(i gitlabIssue) Issue { return i.issue(repo) })
}

type gitlabNote struct {
	ID        int64          `json:"id"`
	Body      string         `json:"body"`
	Author    gitlabUser     `json:"author"`
	CreatedAt time.Time      `json:"created_at"`
	UpdatedAt time.Time      `json:"updated_at"`
	System    bool           `json:"system"`
	Internal  bool           `json:"internal"`
	Position  gitlabPosition `json:"position"`
}

type gitlabPosition struct {
	BaseSHA  string `json:"base_sha"`
	StartSHA string `json:"start_sha"`
	HeadSHA  string `json:"head_sha"`
	Type     string `json:"position_type"`
	OldPath  string `json:"old_path"`
	NewPath  string `json:"new_path"`
	OldLine  int    `json:"old_line,omitempty"`
	NewLine  int    `json:"new_line"`
}

type gitlabProposal struct {
	Title        string `json:"title"`
	Description  string `json:"description"`
	SourceBranch string `json:"source_branch,omitempty"`
	TargetBranch string `json:"target_branch,omitempty"`
}

func projectPath(repo string) string { return "/projects/" + url.PathEscape(repo) }

func gitlabPath(ref Ref) string {
	if ref.Pull {
		return fmt.Sprintf("%s/merge_requests/%d", projectPath(ref.Repo), ref.Number)
	}
	return fmt.Sprintf("%s/issues/%d", projectPath(ref.Repo), ref.Number)
}

func (g *gitlab) Self(ctx context.Context) (string, error) {
	var self gitlabUser
	err := g.client.get(ctx, "/user", &self)
	return self.Username, err
}

func (g *gitlab) Repos(ctx context.Context, owner string) ([]RepoInfo, error) {
	type project struct {
		Path     string `json:"path_with_namespace"`
		Archived bool   `json:"archived"`
		Empty    bool   `json:"empty_repo"`
	}
	projects, err := list[project](ctx, g.client, "/groups/"+url.PathEscape(owner)+"/projects?include_subgroups=true&with_shared=false")
	if IsNotFound(err) {
		projects, err = list[project](ctx, g.client, "/users/"+url.PathEscape(owner)+"/projects")
	}
	return convert(projects, func(p project) RepoInfo { return RepoInfo{p.Path, p.Archived || p.Empty} }), err
}

func (g *gitlab) CanWrite(ctx context.Context, repo string, user User) (bool, error) {
	const developer = 30
	var member struct {
		AccessLevel int `json:"access_level"`
	}
	err := g.client.get(ctx, fmt.Sprintf("%s/members/all/%d", projectPath(repo), user.ID), &member)
	if IsNotFound(err) {
		return false, nil
	}
	return member.AccessLevel >= developer, err
}

func (g *gitlab) Labelled(ctx context.Context, repo, label string) ([]Issue, error) {
	var all []Issue
	for _, kind := range []string{"issues", "merge_requests"} {
		items, err := list[gitlabIssue](ctx, g.client, projectPath(repo)+"/"+kind+"?state=opened&labels="+url.QueryEscape(label))
		if err != nil {
			return nil, err
		}
		all = append(all, gitlabIssues(repo, items)...)
	}
	return all, nil
}

// gitlabEdit matches the notes with which GitLab records an edit.
var gitlabEdit = lazy.Regexp(`^(<\w+>)?changed (the description|title from)`)

func (g *gitlab) Labelling(ctx context.Context, issue Issue, label string) (*Labelling, error) {
	type event struct {
		ID        int64      `json:"id"`
		Action    string     `json:"action"`
		User      gitlabUser `json:"user"`
		Label     restLabel  `json:"label"`
		CreatedAt time.Time  `json:"created_at"`
	}
	events, err := list[event](ctx, g.client, gitlabPath(issue.Ref)+"/resource_label_events")
	events = slices.DeleteFunc(events, func(e event) bool { return e.Action != "add" || !strings.EqualFold(e.Label.Name, label) })
	if len(events) == 0 {
		return nil, err
	}
	last := slices.MaxFunc(events, func(a, b event) int { return cmp.Compare(a.ID, b.ID) })
	set := &Labelling{ID: last.ID, By: last.User.user()}
	notes, err := g.notes(ctx, issue.Ref)
	for _, note := range notes {
		if note.System && gitlabEdit().MatchString(note.Body) && !note.UpdatedAt.Before(last.CreatedAt) {
			set.Editors = append(set.Editors, note.Author.user())
		}
	}
	return set, err
}

func (g *gitlab) notes(ctx context.Context, ref Ref) ([]gitlabNote, error) {
	return list[gitlabNote](ctx, g.client, gitlabPath(ref)+"/notes?order_by=created_at&sort=asc")
}

func (g *gitlab) Issue(ctx context.Context, ref Ref) (Issue, error) {
	var got gitlabIssue
	err := g.client.get(ctx, gitlabPath(ref), &got)
	return got.issue(ref.Repo), err
}

// Comments leaves out internal notes: what mars posts in answer is for everyone who can see the issue.
func (g *gitlab) Comments(ctx context.Context, ref Ref) ([]Comment, error) {
	notes, err := g.notes(ctx, ref)
	notes = slices.DeleteFunc(notes, func(n gitlabNote) bool { return n.System || n.Internal })
	return inOrder(convert(notes, func(n gitlabNote) Comment {
		return Comment{
			ID: fmt.Sprint("note-", n.ID), Author: n.Author.user(), Body: n.Body, At: n.CreatedAt,
			Path: n.Position.NewPath, Line: cmp.Or(n.Position.NewLine, n.Position.OldLine),
		}
	})), err
}

func (g *gitlab) Comment(ctx context.Context, ref Ref, body string) error {
	return g.client.post(ctx, gitlabPath(ref)+"/notes", commentRequest{body}, nil)
}

func (g *gitlab) Pulls(ctx context.Context, repo, branch string) ([]Issue, error) {
	pulls, err := list[gitlabIssue](ctx, g.client, projectPath(repo)+"/merge_requests?state=all&source_branch="+url.QueryEscape(branch))
	return gitlabIssues(repo, slices.DeleteFunc(pulls, func(p gitlabIssue) bool { return p.SourceProject != p.TargetProject })), err
}

func (g *gitlab) OpenPull(ctx context.Context, repo string, p Proposal) (Issue, error) {
	var got gitlabIssue
	err := g.client.post(ctx, projectPath(repo)+"/merge_requests", gitlabProposal{p.titleWith("Draft: "), p.Body, p.Branch, p.Base}, &got)
	return got.issue(repo), err
}

func (g *gitlab) EditPull(ctx context.Context, pull Issue, p Proposal) error {
	return g.client.call(ctx, http.MethodPut, gitlabPath(pull.Ref), gitlabProposal{Title: p.titleWith("Draft: "), Description: p.Body}, nil)
}

// Review posts each line comment as a thread, and then the summary.
func (g *gitlab) Review(ctx context.Context, ref Ref, r Review) error {
	type version struct {
		Head  string `json:"head_commit_sha"`
		Base  string `json:"base_commit_sha"`
		Start string `json:"start_commit_sha"`
	}
	versions, err := list[version](ctx, g.client, gitlabPath(ref)+"/versions")
	if err != nil {
		return err
	}
	at := slices.IndexFunc(versions, func(v version) bool { return v.Head == r.Head })
	if at < 0 {
		return failure.New(failure.Busy, "GitLab has no diff of %s at commit %s yet", ref, r.Head)
	}
	posted, err := g.Comments(ctx, ref)
	if err != nil {
		return err
	}
	for _, line := range r.Lines {
		// GitLab moves a comment along with its line, so the line's number does not identify it.
		if slices.ContainsFunc(posted, func(c Comment) bool { return c.Path == line.Path && c.Body == line.Body }) {
			continue
		}
		thread := struct {
			Body     string         `json:"body"`
			Position gitlabPosition `json:"position"`
		}{line.Body, gitlabPosition{
			BaseSHA: versions[at].Base, StartSHA: versions[at].Start, HeadSHA: r.Head, Type: "text",
			OldPath: cmp.Or(line.OldPath, line.Path), NewPath: line.Path, NewLine: line.Line,
		}}
		if err := g.client.post(ctx, gitlabPath(ref)+"/discussions", thread, nil); err != nil {
			return err
		}
	}
	return g.Comment(ctx, ref, r.Body)
}

// SetStatus uses only final states, because GitLab refuses to set pending or running twice.
func (g *gitlab) SetStatus(ctx context.Context, repo, commit string, s Status) error {
	request := struct {
		State       string `json:"state"`
		Name        string `json:"name"`
		Description string `json:"description"`
	}{map[Result]string{Passed: "success", Failed: "failed", Untested: "skipped"}[s.Result], StatusName, s.line()}
	return g.client.post(ctx, projectPath(repo)+"/statuses/"+commit, request, nil)
}

func (g *gitlab) gitLogin(ctx context.Context, _ string) (user, password string, err error) {
	password, err = g.client.token(ctx)
	return "oauth2", password, err
}

func (*gitlab) pullHead(number int) string { return fmt.Sprintf("refs/merge-requests/%d/head", number) }
