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
)

// gitea is the API of Gitea.
type gitea struct {
	rest
	client *client
}

func newGitea(address string, token func(context.Context) (string, error)) *gitea {
	c := &client{base: address + "/api/v1", token: token}
	return &gitea{rest{func(string) *client { return c }}, c}
}

// untilEmpty pages through the listings in which Gitea announces no next page.
func untilEmpty[T any](page []T, _ bool) bool { return len(page) > 0 }

func (g *gitea) Self(ctx context.Context) (string, error) { return g.login(ctx, g.client) }

// CanWrite asks twice, because the permission that Gitea reports leaves out what a team grants on the code alone.
func (g *gitea) CanWrite(ctx context.Context, repo string, user User) (bool, error) {
	can, err := g.rest.CanWrite(ctx, repo, user)
	if err == nil && !can && user.Login != "" {
		can, err = g.inWritingTeam(ctx, repo, user)
	}
	if hasStatus(err, http.StatusForbidden) {
		err = failure.New(failure.Refused, "%w: %s on %s", ErrRightsHidden, user.Login, repo).
			Try("add the token's account to the organisation's Owners team, or make it an administrator of a personal repo")
	}
	return can, err
}

func (g *gitea) inWritingTeam(ctx context.Context, repo string, user User) (bool, error) {
	var teams []struct {
		ID    int64             `json:"id"`
		Units map[string]string `json:"units_map"`
	}
	if err := g.client.get(ctx, "/repos/"+repo+"/teams", &teams); err != nil && !hasStatus(err, http.StatusMethodNotAllowed) {
		return false, err // the status that is let pass means a personal repo
	}
	var unknown error
	for _, team := range teams {
		if team.Units["repo.code"] != "write" {
			continue
		}
		err := g.client.get(ctx, fmt.Sprintf("/teams/%d/members/%s", team.ID, url.PathEscape(user.Login)), nil)
		if err == nil {
			return true, nil
		} else if !IsNotFound(err) {
			unknown = err
		}
	}
	return false, unknown
}

func (g *gitea) Labelled(ctx context.Context, repo, label string) ([]Issue, error) {
	lacksLabel := func(i restIssue) bool {
		return !slices.ContainsFunc(i.Labels, func(l restLabel) bool { return strings.EqualFold(l.Name, label) })
	}
	// Gitea ignores a filter on a label that does not exist, and lists every issue. One page shows that.
	items, err := listWhile(ctx, g.client, "/repos/"+repo+"/issues?state=open&labels="+url.QueryEscape(label),
		func(page []restIssue, announced bool) bool {
			return announced && !slices.ContainsFunc(page, lacksLabel)
		})
	return restIssues(repo, slices.DeleteFunc(items, lacksLabel)), err
}

func (g *gitea) Labelling(ctx context.Context, issue Issue, label string) (*Labelling, error) {
	type event struct {
		ID        int64     `json:"id"`
		Type      string    `json:"type"`
		Body      string    `json:"body"` // "1" when a label is set, and empty when it is taken off
		User      restUser  `json:"user"`
		Label     restLabel `json:"label"`
		CreatedAt time.Time `json:"created_at"`
	}
	events, err := listWhile(ctx, g.client, issuePath(issue.Ref)+"/timeline", untilEmpty[event])
	for _, e := range slices.Backward(events) {
		if e.Type != "label" || e.Body != "1" || !strings.EqualFold(e.Label.Name, label) {
			continue
		}
		set := &Labelling{ID: e.ID, By: e.User.user()}
		// The API has no record of edits. Any later change to the issue may have been one, by its author.
		if issue.UpdatedAt.After(e.CreatedAt) {
			set.Editors = []User{issue.Author}
		}
		return set, nil
	}
	return nil, err
}

func (g *gitea) Comments(ctx context.Context, ref Ref) ([]Comment, error) {
	var plain []restComment // this listing has no pages
	if err := g.client.get(ctx, issuePath(ref)+"/comments", &plain); err != nil {
		return nil, err
	}
	comments := convert(plain, restComment.comment)
	if !ref.Pull {
		return inOrder(comments), nil
	}
	reviews, err := g.reviews(ctx, ref)
	if err != nil {
		return nil, err
	}
	for _, review := range reviews {
		if review.State == reviewPending {
			continue
		}
		var lines []struct {
			restComment
			NewLine int `json:"position"`
			OldLine int `json:"original_position"`
		}
		if review.Lines > 0 {
			if err := g.client.get(ctx, fmt.Sprintf("%s/reviews/%d/comments", pullPath(ref), review.ID), &lines); err != nil {
				return nil, err
			}
		}
		comments = append(comments, review.review())
		for _, line := range lines {
			comments = append(comments, line.onLine(cmp.Or(line.NewLine, line.OldLine)))
		}
	}
	return inOrder(comments), nil
}

type giteaReview struct {
	restComment
	Lines int `json:"comments_count"`
}

func (g *gitea) reviews(ctx context.Context, ref Ref) ([]giteaReview, error) {
	return listWhile(ctx, g.client, pullPath(ref)+"/reviews", untilEmpty[giteaReview])
}

func (g *gitea) Pulls(ctx context.Context, repo, branch string) ([]Issue, error) {
	// The listing cannot be filtered by branch.
	pulls, err := list[restIssue](ctx, g.client, "/repos/"+repo+"/pulls?state=open")
	if err != nil {
		return nil, err
	}
	var closed []restIssue
	err = g.client.get(ctx, "/repos/"+repo+"/pulls?state=closed&sort=recentupdate&limit=20", &closed)
	other := func(p restIssue) bool { return p.Head.Ref != branch || p.Head.Repo.ID != p.Base.Repo.ID }
	return restIssues(repo, slices.DeleteFunc(append(pulls, closed...), other)), err
}

func (g *gitea) OpenPull(ctx context.Context, repo string, p Proposal) (Issue, error) {
	return g.openPull(ctx, repo, pullRequest{Title: p.titleWith("WIP: "), Body: p.Body, Head: p.Branch, Base: p.Base})
}

func (g *gitea) EditPull(ctx context.Context, pull Issue, p Proposal) error {
	return g.client.call(ctx, http.MethodPatch, pullPath(pull.Ref), pullRequest{Title: p.titleWith("WIP: "), Body: p.Body}, nil)
}

func (g *gitea) Review(ctx context.Context, ref Ref, r Review) error {
	// A request that was cut short leaves its line comments in a pending review, which the next one would send as well.
	self, err := g.Self(ctx)
	if err != nil {
		return err
	}
	reviews, err := g.reviews(ctx, ref)
	if err != nil {
		return err
	}
	for _, review := range reviews {
		if review.State == reviewPending && review.User.Login == self {
			if err := g.client.call(ctx, http.MethodDelete, fmt.Sprintf("%s/reviews/%d", pullPath(ref), review.ID), nil, nil); err != nil {
				return err
			}
		}
	}
	type line struct {
		Path string `json:"path"`
		Line int    `json:"new_position"`
		Body string `json:"body"`
	}
	lines := convert(r.Lines, func(c LineComment) line { return line{c.Path, c.Line, c.Body} })
	return g.client.post(ctx, pullPath(ref)+"/reviews", reviewRequest[line]{r.Head, r.Body, "COMMENT", lines}, nil)
}

func (g *gitea) SetStatus(ctx context.Context, repo, commit string, s Status) error {
	return g.setStatus(ctx, repo, commit, s, "warning")
}

func (g *gitea) gitLogin(ctx context.Context, _ string) (user, password string, err error) {
	password, err = g.client.token(ctx)
	return "mars", password, err // with a token, Gitea ignores the name
}
