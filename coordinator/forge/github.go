package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"mars/internal/failure"
)

// githubWriteGap is the pause between writes that GitHub asks for, to stay under its secondary rate limits.
var githubWriteGap = time.Second

// github is the API of github.com and of GitHub Enterprise. It uses GraphQL for the two things that REST lacks:
// who edited an issue, and changing whether a pull request is a draft.
type github struct {
	rest
	graphQL string
	app     *githubApp // nil with a token
}

// githubEndpoints finds the REST and GraphQL APIs from the address of the web pages.
func githubEndpoints(address string) (rest, graphQL string) {
	if u, err := url.Parse(address); err == nil && (u.Host == "github.com" || strings.HasSuffix(u.Host, ".ghe.com")) {
		return "https://api." + u.Host, "https://api." + u.Host + "/graphql"
	}
	return address + "/api/v3", address + "/api/graphql"
}

func newGitHub(address string, token func(context.Context) (string, error)) *github {
	base, graphQL := githubEndpoints(address)
	c := &client{base: base, token: token, writeGap: githubWriteGap}
	return &github{rest: rest{func(string) *client { return c }}, graphQL: graphQL}
}

func (g *github) Self(ctx context.Context) (string, error) {
	if g.app != nil {
		return g.app.login(ctx)
	}
	return g.login(ctx, g.api(""))
}

func (g *github) Labelled(ctx context.Context, repo, label string) ([]Issue, error) {
	items, err := list[restIssue](ctx, g.api(repo), "/repos/"+repo+"/issues?state=open&labels="+url.QueryEscape(label))
	return restIssues(repo, items), err
}

func (g *github) Labelling(ctx context.Context, issue Issue, label string) (*Labelling, error) {
	type event struct {
		ID        int64     `json:"id"`
		Event     string    `json:"event"`
		Actor     restUser  `json:"actor"`
		Label     restLabel `json:"label"`
		CreatedAt time.Time `json:"created_at"`
	}
	events, err := list[event](ctx, g.api(issue.Repo), issuePath(issue.Ref)+"/events")
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	var renamers []User
	for _, e := range slices.Backward(events) {
		if e.Event == "renamed" {
			renamers = append(renamers, e.Actor.user())
		} else if e.Event == "labeled" && strings.EqualFold(e.Label.Name, label) {
			editors, err := g.editorSince(ctx, issue, e.CreatedAt)
			return &Labelling{ID: e.ID, By: e.Actor.user(), Editors: append(renamers, editors...)}, err
		}
	}
	return nil, nil
}

// editorSince returns who last edited an issue's text, if that was not before a time.
func (g *github) editorSince(ctx context.Context, issue Issue, since time.Time) ([]User, error) {
	var got struct {
		Node struct {
			LastEditedAt *time.Time `json:"lastEditedAt"`
			Editor       restUser   `json:"editor"`
		} `json:"node"`
	}
	err := g.query(ctx, issue, `query($id: ID!) { node(id: $id) { ... on Comment { lastEditedAt editor { login } } } }`, &got)
	if err != nil || got.Node.LastEditedAt == nil || got.Node.LastEditedAt.Before(since) {
		return nil, err
	}
	return []User{got.Node.Editor.user()}, nil
}

// query runs a GraphQL document whose variable $id is an issue.
func (g *github) query(ctx context.Context, issue Issue, document string, out any) error {
	var request struct {
		Query     string `json:"query"`
		Variables struct {
			ID string `json:"id"`
		} `json:"variables"`
	}
	request.Query, request.Variables.ID = document, issue.nodeID
	got, err := g.api(issue.Repo).send(ctx, http.MethodPost, g.graphQL, request)
	if err != nil {
		return err
	}
	var result struct {
		Data   json.RawMessage `json:"data"`
		Errors []struct {
			Message string `json:"message"`
		} `json:"errors"`
	}
	if err := got.decode(g.graphQL, &result); err != nil {
		return err
	}
	if len(result.Errors) > 0 {
		return failure.New(failure.Busy, "GitHub's GraphQL API, asked about %s: %s", issue.Ref, result.Errors[0].Message)
	}
	return json.Unmarshal(result.Data, out)
}

func (g *github) Comments(ctx context.Context, ref Ref) ([]Comment, error) {
	api := g.api(ref.Repo)
	plain, err := list[restComment](ctx, api, issuePath(ref)+"/comments")
	comments := convert(plain, restComment.comment)
	if err != nil || !ref.Pull {
		return inOrder(comments), err
	}
	reviews, err := list[restComment](ctx, api, pullPath(ref)+"/reviews")
	if err != nil {
		return nil, err
	}
	pending := map[int64]bool{}
	for _, review := range reviews {
		if pending[review.ID] = review.State == reviewPending; !pending[review.ID] {
			comments = append(comments, review.review())
		}
	}
	lines, err := list[struct {
		restComment
		Review       int64 `json:"pull_request_review_id"`
		Line         int   `json:"line"`
		OriginalLine int   `json:"original_line"`
	}](ctx, api, pullPath(ref)+"/comments")
	for _, line := range lines {
		if !pending[line.Review] {
			comments = append(comments, line.onLine(cmp.Or(line.Line, line.OriginalLine)))
		}
	}
	return inOrder(comments), err
}

func (g *github) Pulls(ctx context.Context, repo, branch string) ([]Issue, error) {
	owner, _, _ := strings.Cut(repo, "/")
	pulls, err := list[restIssue](ctx, g.api(repo), "/repos/"+repo+"/pulls?state=all&head="+url.QueryEscape(owner+":"+branch))
	return restIssues(repo, slices.DeleteFunc(pulls, func(p restIssue) bool { return p.Head.Repo.ID != p.Base.Repo.ID })), err
}

func (g *github) OpenPull(ctx context.Context, repo string, p Proposal) (Issue, error) {
	return g.openPull(ctx, repo, pullRequest{Title: p.Title, Body: p.Body, Head: p.Branch, Base: p.Base, Draft: p.Draft})
}

func (g *github) EditPull(ctx context.Context, pull Issue, p Proposal) error {
	err := g.api(pull.Repo).call(ctx, http.MethodPatch, pullPath(pull.Ref), pullRequest{Title: p.Title, Body: p.Body}, nil)
	if err != nil || pull.Draft == p.Draft {
		return err
	}
	mutation := "markPullRequestReadyForReview"
	if p.Draft {
		mutation = "convertPullRequestToDraft"
	}
	return g.query(ctx, pull, `mutation($id: ID!) { `+mutation+`(input: {pullRequestId: $id}) { clientMutationId } }`, &struct{}{})
}

func (g *github) Review(ctx context.Context, ref Ref, r Review) error {
	type line struct {
		Path string `json:"path"`
		Line int    `json:"line"`
		Side string `json:"side"`
		Body string `json:"body"`
	}
	lines := convert(r.Lines, func(c LineComment) line { return line{c.Path, c.Line, "RIGHT", c.Body} })
	return g.api(ref.Repo).post(ctx, pullPath(ref)+"/reviews", reviewRequest[line]{r.Head, r.Body, "COMMENT", lines}, nil)
}

func (g *github) SetStatus(ctx context.Context, repo, commit string, s Status) error {
	return g.setStatus(ctx, repo, commit, s, "pending")
}

func (g *github) gitLogin(ctx context.Context, repo string) (user, password string, err error) {
	password, err = g.api(repo).token(ctx)
	return "x-access-token", password, err
}
