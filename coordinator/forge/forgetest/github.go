package forgetest

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"mars/configs"
	"mars/coordinator/forge"
	"mars/internal/testenv"
)

type github struct{ *StandIn }

var unprocessable = refusal{http.StatusUnprocessableEntity, "Validation Failed"}

// StartGitHub starts a stand-in for GitHub Enterprise, to which mars signs in with a token.
func StartGitHub(t testing.TB) *StandIn {
	g := startGitHub(t)
	g.handle("GET /api/v3/user", func(*http.Request) any { return githubUser(Bot) })
	return g.StandIn
}

// StartGitHubApp starts one to which mars signs in as an app.
func StartGitHubApp(t testing.TB) *StandIn {
	g := startGitHub(t)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testenv.Must(t, err)
	keyFile := filepath.Join(t.TempDir(), "app.pem")
	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}
	testenv.Must(t, os.WriteFile(keyFile, pem.EncodeToMemory(block), 0o600))
	g.self, g.settings = Bot+"[bot]", configs.Forge{Kind: configs.GitHub, URL: g.settings.URL, AppID: "77", PrivateKeyFile: keyFile}
	isApp := func(token string) bool { return validAppToken(token, "77", &key.PublicKey) }
	g.handleFor(isApp, "GET /api/v3/app", func(*http.Request) any { return fill(`{"id": 77, "slug": %s}`, Bot) })
	g.handleFor(isApp, "GET /api/v3/orgs/"+Org+"/installation", func(*http.Request) any { return fill(`{"id": 5}`) })
	g.handleFor(isApp, "POST /api/v3/app/installations/5/access_tokens", func(*http.Request) any {
		return fill(`{"token": %s, "expires_at": %s}`, g.token, time.Now().Add(time.Hour))
	})
	return g.StandIn
}

func validAppToken(token, appID string, key *rsa.PublicKey) bool {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return false
	}
	// What does not decode fails the checks below.
	payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
	signature, _ := base64.RawURLEncoding.DecodeString(parts[2])
	var claims struct {
		Iss      string
		Iat, Exp int64
	}
	digest, now := sha256.Sum256([]byte(parts[0]+"."+parts[1])), time.Now().Unix()
	return json.Unmarshal(payload, &claims) == nil && rsa.VerifyPKCS1v15(key, crypto.SHA256, digest[:], signature) == nil &&
		claims.Iss == appID && claims.Iat <= now && now < claims.Exp && claims.Exp <= now+600
}

func startGitHub(t testing.TB) github {
	g := github{newStandIn(t, configs.GitHub, "refs/pull/%d/head")}
	const repo = "/api/v3/repos/" + Org + "/{name}"
	g.handle("GET /api/v3/orgs/"+Org+"/repos", func(*http.Request) any {
		return render(g.repos, func(repo string) json.RawMessage { return fill(`{"full_name": %s, "archived": false}`, repo) })
	})
	g.handle("GET "+repo+"/collaborators/{user}/permission", func(r *http.Request) any {
		role := map[string]string{Bot: "write", Writer: "write", Triager: "triage", Outsider: "read"}[r.PathValue("user")]
		if role == "" {
			return notFound
		}
		return fill(`{"permission": %s, "role_name": %s}`, strings.Replace(role, "triage", "read", 1), role)
	})
	g.handle("GET "+repo+"/issues", g.listIssues)
	g.handle("GET "+repo+"/pulls", g.listPulls)
	g.handle("POST "+repo+"/pulls", g.createPull)
	g.handle("POST "+repo+"/statuses/{sha}", g.createStatus)
	g.handle("POST /api/graphql", g.graphQL)
	for pattern, answer := range map[string]func(*http.Request, *issue) any{
		"GET " + repo + "/issues/{number}":           func(_ *http.Request, i *issue) any { return g.issueJSON(i) },
		"GET " + repo + "/pulls/{number}":            func(_ *http.Request, i *issue) any { return g.pullJSON(i) },
		"GET " + repo + "/issues/{number}/events":    githubHistory(labelled),
		"GET " + repo + "/issues/{number}/comments":  githubHistory(commented),
		"GET " + repo + "/pulls/{number}/reviews":    githubHistory(reviewed),
		"GET " + repo + "/pulls/{number}/comments":   githubHistory(commentedOnLine),
		"POST " + repo + "/issues/{number}/comments": g.createComment,
		"POST " + repo + "/pulls/{number}/reviews":   g.createReview,
		"PATCH " + repo + "/pulls/{number}":          g.updatePull,
	} {
		g.handleIssue(pattern, g.named, answer)
	}
	return g
}

func githubRepo(r *http.Request) string { return Org + "/" + r.PathValue("name") }

// named finds a pull request under /issues too.
func (g github) named(r *http.Request) *issue {
	number, _ := strconv.Atoi(r.PathValue("number"))
	if pull := g.find(forge.Ref{Repo: githubRepo(r), Number: number, Pull: true}); pull != nil || strings.Contains(r.Pattern, "/pulls/") {
		return pull
	}
	return g.find(forge.Ref{Repo: githubRepo(r), Number: number})
}

func githubUser(login string) json.RawMessage {
	kind := "User"
	if strings.HasSuffix(login, "[bot]") {
		kind = "Bot"
	}
	return fill(`{"login": %s, "id": %s, "type": %s}`, login, slices.Index(accounts, login)+1, kind)
}

// commonJSON is an issue's object with more members at its end. An empty body is null.
func (g github) commonJSON(i *issue, more json.RawMessage) json.RawMessage {
	state, body := "closed", &i.body
	if i.state == forge.Open {
		state = "open"
	}
	if i.body == "" {
		body = nil
	}
	common := fill(`{"number": %s, "node_id": %s, "html_url": %s, "title": %s, "body": %s, "user": %s, "state": %s, "updated_at": %s`,
		i.Number, i.String(), fmt.Sprintf("%s/%s/issues/%d", g.settings.URL, i.Repo, i.Number),
		i.title, body, githubUser(i.author), state, i.updated)
	return slices.Concat(common, more, []byte("}"))
}

func (g github) issueJSON(i *issue) json.RawMessage {
	if i.Pull {
		return g.commonJSON(i, fill(`, "draft": %s, "pull_request": {"merged_at": null}`, i.draft))
	}
	return g.commonJSON(i, nil)
}

func (g github) pullJSON(i *issue) json.RawMessage {
	var mergedAt *time.Time
	if i.state == forge.Merged {
		mergedAt = &i.updated
	}
	return g.commonJSON(i, fill(
		`, "draft": %s, "merged_at": %s, "head": {"ref": %s, "sha": %s, "repo": {"id": 1}}, "base": {"ref": %s, "repo": {"id": 1}}`,
		i.draft, mergedAt, i.branch, g.head(i.Repo, i.branch), i.base))
}

func (g github) listIssues(r *http.Request) any {
	return render(g.issues, func(i *issue) json.RawMessage {
		if i.Repo != githubRepo(r) || i.state != forge.Open || !i.hasLabels(r.FormValue("labels")) {
			return nil
		}
		return g.issueJSON(i)
	})
}

func (g github) listPulls(r *http.Request) any {
	return render(g.issues, func(i *issue) json.RawMessage {
		branch, filtered := strings.CutPrefix(r.FormValue("head"), Org+":") // without the owner, GitHub ignores the filter
		if !i.Pull || i.Repo != githubRepo(r) || filtered && branch != i.branch || i.state != forge.Open && r.FormValue("state") != "all" {
			return nil
		}
		return g.pullJSON(i)
	})
}

func githubHistory(kind entryKind) func(*http.Request, *issue) any {
	return func(_ *http.Request, i *issue) any {
		return render(i.history, func(e entry) json.RawMessage {
			user := githubUser(e.author)
			switch {
			case e.kind != kind:
				return nil
			case kind == labelled:
				return fill(`{"id": %s, "event": "labeled", "actor": %s, "created_at": %s, "label": {"name": "mars"}}`, e.id, user, e.at)
			case kind == reviewed:
				state := map[Verdict]string{RequestChanges: "CHANGES_REQUESTED", Approve: "APPROVED", Unsent: "PENDING"}[e.verdict]
				return fill(`{"id": %s, "user": %s, "body": %s, "state": %s, "submitted_at": %s}`, e.id, user, e.body, state, e.at)
			case kind == commentedOnLine:
				return fill(`{"id": %s, "pull_request_review_id": %s, "user": %s, "body": %s, "created_at": %s, `+
					`"path": %s, "line": %s, "position": 1}`,
					e.id, e.review, user, e.body, e.at, e.path, e.line)
			}
			return fill(`{"id": %s, "user": %s, "body": %s, "created_at": %s}`, e.id, user, e.body, e.at)
		})
	}
}

func (g github) createComment(r *http.Request, i *issue) any {
	in := decode[struct{ Body string }](r)
	if in.Body == "" || len(in.Body) > 65536 {
		return unprocessable
	}
	return fill(`{"id": %s}`, g.record(i, entry{kind: commented, author: g.self, body: in.Body}).id)
}

func (g github) createPull(r *http.Request) any {
	in := decode[struct {
		Title, Body, Head, Base string
		Draft                   bool
	}](r)
	if in.Title == "" || g.head(githubRepo(r), in.Base) == "" || !g.mayPropose(githubRepo(r), in.Head) {
		return unprocessable
	}
	ref := forge.Ref{Repo: githubRepo(r), Pull: true}
	return g.pullJSON(g.add(&issue{Ref: ref, title: in.Title, body: in.Body, author: g.self, branch: in.Head, base: in.Base,
		draft: in.Draft}))
}

// updatePull cannot change whether a pull request is a draft.
func (g github) updatePull(r *http.Request, i *issue) any {
	in := decode[struct{ Title, Body string }](r)
	i.title, i.body = in.Title, in.Body
	return g.pullJSON(i)
}

func (g github) createReview(r *http.Request, i *issue) any {
	in := decode[struct {
		Commit      string `json:"commit_id"`
		Body, Event string
		Comments    []forge.LineComment
	}](r)
	outside := func(c forge.LineComment) bool { return !g.addsLine(i, in.Commit, c.Path, c.Line) }
	if in.Event != "COMMENT" || in.Body == "" || in.Comments == nil || slices.ContainsFunc(in.Comments, outside) {
		return unprocessable
	}
	g.review(i, g.self, RequestChanges, in.Body, in.Comments)
	return fill(`{"id": %s}`, g.lastID)
}

func (g github) createStatus(r *http.Request) any {
	in := decode[struct{ State, Context, Description string }](r)
	if !slices.Contains([]string{"error", "failure", "pending", "success"}, in.State) || len([]rune(in.Description)) > 140 {
		return unprocessable
	}
	if in.Context == forge.StatusName {
		g.statuses[r.PathValue("sha")] = in.State
	}
	return fill(`{"state": %s}`, in.State)
}

func (g github) graphQL(r *http.Request) any {
	in := decode[struct {
		Query     string
		Variables struct{ ID string }
	}](r)
	at := slices.IndexFunc(g.issues, func(i *issue) bool { return i.String() == in.Variables.ID })
	if at < 0 {
		return fill(`{"data": {"node": null}, "errors": [{"type": "NOT_FOUND", "message": "Could not resolve to a node"}]}`)
	}
	i := g.issues[at]
	for mutation, draft := range map[string]bool{"markPullRequestReadyForReview": false, "convertPullRequestToDraft": true} {
		if strings.Contains(in.Query, mutation+"(input: {pullRequestId: $id})") {
			i.draft = draft
			return fill(`{"data": {%s: {"clientMutationId": null}}}`, mutation)
		}
	}
	for _, e := range slices.Backward(i.history) {
		if e.kind == edited {
			return fill(`{"data": {"node": {"lastEditedAt": %s, "editor": {"login": %s}}}}`, e.at, e.author)
		}
	}
	return fill(`{"data": {"node": {"lastEditedAt": null, "editor": null}}}`)
}
