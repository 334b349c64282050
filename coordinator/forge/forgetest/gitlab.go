package forgetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"mars/configs"
	"mars/coordinator/forge"
)

type gitlab struct{ *StandIn }

var badRequest = refusal{http.StatusBadRequest, "400 Bad request"}

// StartGitLab starts a stand-in for GitLab.
func StartGitLab(t testing.TB) *StandIn {
	g := gitlab{newStandIn(t, configs.GitLab, "refs/merge-requests/%d/head")}
	const project = "/api/v4/projects/{project}" // one segment, so its slashes must be encoded
	g.handle("GET /api/v4/user", func(*http.Request) any { return gitlabUser(Bot) })
	g.handle("GET /api/v4/groups/"+Org+"/projects", func(*http.Request) any {
		return render(g.repos, func(repo string) json.RawMessage {
			return fill(`{"path_with_namespace": %s, "archived": false, "empty_repo": false}`, repo)
		})
	})
	g.handle("GET "+project+"/members/all/{id}", func(r *http.Request) any {
		id, _ := strconv.Atoi(r.PathValue("id"))
		if level := map[int]int{1: 30, 2: 30, 3: 20}[id]; level != 0 {
			return fill(`{"id": %s, "access_level": %s}`, id, level)
		}
		return notFound
	})
	g.handle("POST "+project+"/merge_requests", g.createMergeRequest)
	g.handle("POST "+project+"/statuses/{sha}", g.createStatus)
	for _, kind := range []string{project + "/issues", project + "/merge_requests"} {
		g.handle("GET "+kind, g.list)
		g.handleIssue("GET "+kind+"/{iid}", g.named, func(_ *http.Request, i *issue) any { return g.issueJSON(i) })
		g.handleIssue("GET "+kind+"/{iid}/resource_label_events", g.named, gitlabLabelEvents)
		g.handleIssue("GET "+kind+"/{iid}/notes", g.named, gitlabNotes)
		g.handleIssue("POST "+kind+"/{iid}/notes", g.named, g.createNote)
	}
	g.handleIssue("PUT "+project+"/merge_requests/{iid}", g.named, g.updateMergeRequest)
	g.handleIssue("POST "+project+"/merge_requests/{iid}/discussions", g.named, g.createThread)
	g.handleIssue("GET "+project+"/merge_requests/{iid}/versions", g.named, func(_ *http.Request, i *issue) any {
		base := g.head(i.Repo, i.base)
		return []json.RawMessage{
			fill(`{"head_commit_sha": %s, "base_commit_sha": %s, "start_commit_sha": %s}`, g.head(i.Repo, i.branch), base, base),
		}
	})
	return g.StandIn
}

func gitlabRef(r *http.Request) forge.Ref {
	number, _ := strconv.Atoi(r.PathValue("iid"))
	return forge.Ref{Repo: r.PathValue("project"), Number: number, Pull: strings.Contains(r.Pattern, "/merge_requests")}
}

func (g gitlab) named(r *http.Request) *issue { return g.find(gitlabRef(r)) }

func gitlabUser(name string) json.RawMessage {
	return fill(`{"id": %s, "username": %s, "state": "active"}`, slices.Index(accounts, name)+1, name)
}

func gitlabState(i *issue) string { return strings.Replace(string(i.state), "open", "opened", 1) }

func (g gitlab) issueJSON(i *issue) json.RawMessage {
	kind := "issues"
	if i.Pull {
		kind = "merge_requests"
	}
	url := fmt.Sprintf("%s/%s/-/%s/%d", g.settings.URL, i.Repo, kind, i.Number)
	object := fill(`{"id": 9999, "iid": %s, "web_url": %s, "title": %s, "description": %s, "author": %s, "state": %s, "updated_at": %s`,
		i.Number, url, i.title, i.body, gitlabUser(i.author), gitlabState(i), i.updated)
	if i.Pull {
		object = append(object, fill(
			`, "draft": %s, "sha": %s, "source_branch": %s, "target_branch": %s, "source_project_id": 1, "target_project_id": 1`,
			strings.HasPrefix(i.title, "Draft:"), g.head(i.Repo, i.branch), i.branch, i.base)...)
	}
	return append(object, '}')
}

func (g gitlab) list(r *http.Request) any {
	asked := gitlabRef(r)
	return render(g.issues, func(i *issue) json.RawMessage {
		if i.Repo != asked.Repo || i.Pull != asked.Pull ||
			!slices.Contains([]string{"", "all", gitlabState(i)}, r.FormValue("state")) ||
			!slices.Contains([]string{"", i.branch}, r.FormValue("source_branch")) ||
			!i.hasLabels(r.FormValue("labels")) {
			return nil
		}
		return g.issueJSON(i)
	})
}

func gitlabLabelEvents(_ *http.Request, i *issue) any {
	return render(i.history, func(e entry) json.RawMessage {
		if e.kind != labelled {
			return nil
		}
		return fill(`{"id": %s, "user": %s, "created_at": %s, "label": {"name": "mars"}, "action": "add"}`, e.id, gitlabUser(e.author),
			e.at)
	})
}

// gitlabNotes lists the newest first unless asked otherwise. An approval is a note of the system's, with no text of its own.
func gitlabNotes(r *http.Request, i *issue) any {
	notes := render(i.history, func(e entry) json.RawMessage {
		position, system := fill("null"), false
		switch {
		case e.kind == labelled || e.verdict == Unsent:
			return nil
		case e.kind == edited:
			e.body, system = "changed the description", true
		case e.kind == reviewed && e.verdict == Approve:
			e.body, system = "approved this merge request", true
		case e.kind == commentedOnLine:
			position = fill(`{"position_type": "text", "old_path": %s, "new_path": %s, "old_line": null, "new_line": %s}`, e.path, e.path,
				e.line)
		}
		return fill(`{"id": %s, "body": %s, "author": %s, "created_at": %s, "updated_at": %s, "system": %s, "position": %s}`,
			e.id, e.body, gitlabUser(e.author), e.at, e.at, system, position)
	})
	if r.FormValue("sort") != "asc" {
		slices.Reverse(notes)
	}
	return notes
}

// quickActions carries out /close, as one example of the commands that GitLab finds in a note or a description.
func quickActions(i *issue, text string) {
	if slices.Contains(strings.Split(text, "\n"), "/close") {
		i.state = forge.Closed
	}
}

func (g gitlab) createNote(r *http.Request, i *issue) any {
	in := decode[struct{ Body string }](r)
	if in.Body == "" {
		return badRequest
	}
	quickActions(i, in.Body)
	return fill(`{"id": %s}`, g.record(i, entry{kind: commented, author: g.self, body: in.Body}).id)
}

func (g gitlab) createThread(r *http.Request, i *issue) any {
	in := decode[struct {
		Body     string
		Position struct {
			Base    string `json:"base_sha"`
			Start   string `json:"start_sha"`
			Head    string `json:"head_sha"`
			Type    string `json:"position_type"`
			OldPath string `json:"old_path"`
			NewPath string `json:"new_path"`
			OldLine *int   `json:"old_line"`
			NewLine int    `json:"new_line"`
		}
	}](r)
	p := in.Position
	if p.Base == "" || p.Start == "" || p.Type != "text" || p.OldPath == "" || p.OldLine != nil ||
		!g.addsLine(i, p.Head, p.NewPath, p.NewLine) {
		return badRequest
	}
	g.record(i, entry{kind: commentedOnLine, author: g.self, body: in.Body, path: p.NewPath, line: p.NewLine})
	return fill(`{"id": "6a9c1750", "individual_note": false}`)
}

type gitlabMergeRequest struct {
	Title, Description string
	Source             string `json:"source_branch"`
	Target             string `json:"target_branch"`
}

func (g gitlab) createMergeRequest(r *http.Request) any {
	in, ref := decode[gitlabMergeRequest](r), gitlabRef(r)
	if in.Title == "" || in.Target == "" {
		return badRequest
	} else if !g.mayPropose(ref.Repo, in.Source) {
		return refusal{http.StatusConflict, "Another open merge request already exists for this source branch"}
	}
	i := g.add(&issue{Ref: ref, title: in.Title, body: in.Description, author: g.self, branch: in.Source, base: in.Target})
	quickActions(i, in.Description)
	return g.issueJSON(i)
}

func (g gitlab) updateMergeRequest(r *http.Request, i *issue) any {
	in := decode[gitlabMergeRequest](r)
	i.title, i.body = in.Title, in.Description
	quickActions(i, in.Description)
	return g.issueJSON(i)
}

func (g gitlab) createStatus(r *http.Request) any {
	in := decode[struct{ State, Name string }](r)
	repeated := in.State == g.statuses[r.PathValue("sha")] && (in.State == "pending" || in.State == "running")
	if repeated || !slices.Contains([]string{"pending", "running", "success", "failed", "canceled", "skipped"}, in.State) {
		return badRequest
	}
	if in.Name == forge.StatusName {
		g.statuses[r.PathValue("sha")] = in.State
	}
	return fill(`{"status": %s}`, in.State)
}
