// Package forge talks to GitHub, GitLab and Gitea. Each is one file behind the Forge interface, and all share one
// HTTP client, which pages, waits out rate limits and revalidates what it has read before.
//
// The package holds the forges' credentials, and they stay in the coordinator: git gets them through the
// environment of the single command that needs them (git.go). Text that mars did not write goes through Inert before
// it is posted (text.go). A post ends with a hidden marker, by which a restarted coordinator sees that it was made.
//
// A GitLab merge request is called a pull request here, and "issue" covers both where they behave alike.
package forge

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Forge is one server's API. A repo is named by its path, such as "owner/name".
type Forge interface {
	// Self is the login under which mars posts.
	Self(ctx context.Context) (string, error)
	// Repos lists the repos of an organisation, a group with its subgroups, or a user.
	Repos(ctx context.Context, owner string) ([]RepoInfo, error)
	// CanWrite reports whether a user may push to a repo.
	CanWrite(ctx context.Context, repo string, user User) (bool, error)

	// Labelled lists the open issues and pull requests that carry a label. Head, Branch and Base are not filled in.
	Labelled(ctx context.Context, repo, label string) ([]Issue, error)
	// Labelling says who last set a label, and is nil if the forge has no record of that.
	// Read the issue first: whoever changed the text that was read is then among the editors.
	Labelling(ctx context.Context, issue Issue, label string) (*Labelling, error)
	Issue(ctx context.Context, ref Ref) (Issue, error)
	// Comments lists what people wrote, oldest first. On a pull request that includes reviews and line comments.
	Comments(ctx context.Context, ref Ref) ([]Comment, error)
	Comment(ctx context.Context, ref Ref, body string) error

	// Pulls lists the open pull requests from one of a repo's own branches, and at least those closed most recently.
	Pulls(ctx context.Context, repo, branch string) ([]Issue, error)
	OpenPull(ctx context.Context, repo string, p Proposal) (Issue, error)
	// EditPull replaces the title and the description, and makes the pull request a draft or ready.
	EditPull(ctx context.Context, pull Issue, p Proposal) error
	// Review comments on a pull request. It never approves. The body appears last, or together with the rest,
	// and a review that was cut short can be sent again without repeating a line comment.
	Review(ctx context.Context, ref Ref, r Review) error
	SetStatus(ctx context.Context, repo, commit string, s Status) error

	// gitLogin is the user name and password for git over HTTP.
	gitLogin(ctx context.Context, repo string) (user, password string, err error)
	// pullHead is the git ref at which the forge keeps a pull request's newest commit.
	pullHead(number int) string
}

// ErrRightsHidden means that the forge will not tell mars's account whether a user may write.
var ErrRightsHidden = errors.New("the forge hides a user's rights from mars")

// RepoInfo describes a repo in a listing.
type RepoInfo struct {
	Path string
	// Inactive is set for a repo that is archived or has no commits.
	Inactive bool
}

// User is an account on a forge.
type User struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
	Bot   bool   `json:"bot,omitempty"`
}

// Ref names an issue or a pull request. GitLab numbers the two apart.
type Ref struct {
	Repo   string `json:"repo"`
	Number int    `json:"number"`
	Pull   bool   `json:"pull,omitempty"`
}

func (r Ref) String() string {
	if r.Pull {
		return fmt.Sprintf("%s!%d", r.Repo, r.Number)
	}
	return fmt.Sprintf("%s#%d", r.Repo, r.Number)
}

// State is where an issue or a pull request stands.
type State string

// The states.
const (
	Open   State = "open"
	Closed State = "closed"
	Merged State = "merged"
)

// Issue is an issue or a pull request.
type Issue struct {
	Ref
	URL         string
	Title, Body string
	Author      User
	State       State
	UpdatedAt   time.Time

	// The rest is for pull requests. Head is the newest commit of Branch, which is to be merged into the branch Base.
	Draft              bool
	Head, Branch, Base string

	nodeID string // GitHub's GraphQL id
}

// Labelling is one setting of a label.
type Labelling struct {
	// ID differs each time that the label is set.
	ID int64
	By User
	// Editors may have changed the title or the text since.
	Editors []User
}

// Comment is something that a person wrote on an issue or a pull request.
type Comment struct {
	// ID is unique within the issue.
	ID     string
	Author User
	Body   string
	At     time.Time
	// Path and Line are set for a line comment.
	Path string
	Line int
	// Approval marks the text of a review that approves.
	Approval bool
}

// Proposal is what a pull request says and asks.
type Proposal struct {
	Branch, Base string
	Title, Body  string
	Draft        bool
}

// Review is a summary with comments on lines that the commit Head adds.
type Review struct {
	Head  string
	Body  string
	Lines []LineComment
}

// LineComment is a remark on one line. OldPath differs from Path if the pull request renames the file.
type LineComment struct {
	Path, OldPath string
	Line          int
	Body          string
}

// StatusName is the name under which mars's commit status is listed.
const StatusName = "mars"

// Result is what a commit status says of the commit's tests.
type Result int

// The results.
const (
	Untested Result = iota
	Passed
	Failed
)

// Status is a commit status.
type Status struct {
	Result      Result
	Description string
}
