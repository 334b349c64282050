package forgetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"mars/configs"
	"mars/coordinator/forge"
	"mars/internal/testenv"
)

const giteaSettings = `
RUN_MODE = prod
WORK_PATH = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
ROOT_URL = http://127.0.0.1:%[2]d/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 10
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[webhook]
ALLOWED_HOST_LIST = loopback
[actions]
ENABLED = false
[oauth2]
ENABLED = false
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

// Gitea is a real Gitea on loopback. Its pages hold ten items, so that tests meet paging.
type Gitea struct {
	URL string
	// PID is the server's process.
	PID                  int
	adminToken, botToken string
}

// StartGitea starts a server that lasts until the test ends.
func StartGitea(t testing.TB) *Gitea {
	t.Helper()
	port := testenv.ReservePort(t)
	command := installGitea(t, port)
	run := func(args ...string) string {
		out, err := command(args...).CombinedOutput()
		if err != nil {
			t.Fatalf("gitea %s: %v\n%s", args[0], err, out)
		}
		words := strings.Fields(string(out))
		return strings.Join(words[max(len(words)-1, 0):], "")
	}
	run("migrate")
	g := &Gitea{URL: fmt.Sprint("http://127.0.0.1:", port)}
	g.adminToken = run("admin", "user", "create", "--admin", "--username", "root", "--email", "root@example.com", "--random-password",
		"--must-change-password=false", "--access-token", "--access-token-scopes", "all")

	var log bytes.Buffer
	server := command("web")
	server.Stdout, server.Stderr, server.WaitDelay = &log, &log, time.Second
	testenv.Must(t, server.Start())
	g.PID = server.Process.Pid
	t.Cleanup(func() {
		_ = syscall.Kill(-g.PID, syscall.SIGKILL) // its own process group, with the git commands that it runs
		_ = server.Wait()
		if t.Failed() {
			t.Logf("Gitea's log:\n%s", log.String())
		}
	})
	testenv.Until(t, "Gitea answers", func() bool {
		resp, err := http.Get(g.URL + "/api/healthz")
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	})
	g.addPeople(t)
	g.botToken = run("admin", "user", "generate-access-token", "--username", Bot, "--raw",
		"--scopes", "write:repository,write:issue,read:organization,read:user")
	return g
}

// installGitea prepares Gitea's folder. Gitea refuses to run as root, so under root it runs as nobody,
// from a link or a copy of the program in a place which that user can reach.
func installGitea(t testing.TB, port int) func(args ...string) *exec.Cmd {
	installed, err := filepath.EvalSymlinks(testenv.Need(t, "gitea"))
	testenv.Must(t, err)
	dir, err := os.MkdirTemp("", "gitea-")
	testenv.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	program, settings := filepath.Join(dir, "gitea"), filepath.Join(dir, "app.ini")
	if os.Link(installed, program) != nil {
		testenv.Must(t, exec.Command("cp", installed, program).Run())
	}
	testenv.Must(t, os.WriteFile(settings, fmt.Appendf(nil, giteaSettings, dir, port), 0o600))
	attributes := &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		const nobody = 65534
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		testenv.Must(t, os.Chown(dir, nobody, nobody))
		testenv.Must(t, os.Chown(settings, nobody, nobody))
	}
	return func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{"--config", settings}, args...)...)
		cmd.Dir, cmd.SysProcAttr = dir, attributes
		cmd.Env = []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
		return cmd
	}
}

// BotAsOwner is the API path of the bot's place in the Owners team, which is the first team.
const BotAsOwner = "/teams/1/members/" + Bot

func (g *Gitea) addPeople(t testing.TB) {
	g.Call(t, "", "POST /orgs", nil, `{"username": %s}`, Org)
	for name, rights := range map[string]string{
		Bot:      `"permission": "admin"`,
		Writer:   `"permission": "write", "units": ["repo.code", "repo.issues", "repo.pulls"]`,
		Triager:  `"permission": "read", "units_map": {"repo.code": "read", "repo.issues": "write", "repo.pulls": "write"}`,
		Outsider: `"permission": "read", "units": ["repo.code", "repo.issues", "repo.pulls"]`,
	} {
		g.Call(t, "", "POST /admin/users", nil,
			`{"username": %s, "email": %s, "password": "for-tests-only", "must_change_password": false}`,
			name, name+"@example.com")
		var team struct{ ID int }
		g.Call(t, "", "POST /orgs/"+Org+"/teams", &team, `{"name": %s, "includes_all_repositories": true, `+rights+`}`, name+"-team")
		g.Call(t, "", fmt.Sprintf("PUT /teams/%d/members/%s", team.ID, name), nil, "")
	}
	g.Call(t, "", "PUT "+BotAsOwner, nil, "")
	g.Call(t, "", "POST /orgs/"+Org+"/labels", nil, `{"name": "mars", "color": "#aa3311"}`)
}

// Call makes a request such as "GET /version" as a person, or as the administrator if as is empty.
// Each %s in body stands for the JSON form of one of the values.
func (g *Gitea) Call(t testing.TB, as, request string, out any, body string, values ...any) {
	t.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(t.Context(), method, g.URL+"/api/v1"+path, strings.NewReader(string(fill(body, values...))))
	testenv.Must(t, err)
	req.Header = http.Header{"Authorization": {"token " + g.adminToken}, "Content-Type": {"application/json"}, "Sudo": {as}}
	resp, err := http.DefaultClient.Do(req)
	testenv.Must(t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s: %s %s %v", request, resp.Status, answer, err)
	}
	if text, ok := out.(*string); ok {
		*text = string(answer)
	} else if out != nil {
		testenv.Must(t, json.Unmarshal(answer, out))
	}
}

// Render returns the HTML that Gitea makes of a comment in a repo.
func (g *Gitea) Render(t testing.TB, repo, markdown string) (html string) {
	t.Helper()
	g.Call(t, "", "POST /repos/"+repo+"/markdown", &html, `{"Mode": "comment", "Context": %s, "Text": %s}`, "/"+repo, markdown)
	return html
}

// fill writes values as JSON into a template.
func fill(template string, values ...any) json.RawMessage {
	encoded := make([]any, len(values))
	for i, value := range values {
		encoded[i], _ = json.Marshal(value) // the tests' values are plain data
	}
	return fmt.Appendf(nil, template, encoded...)
}

func (g *Gitea) Settings() configs.Forge {
	return configs.Forge{Kind: configs.Gitea, URL: g.URL, TokenEnv: "FORGE_TOKEN", Token: g.botToken}
}

func (g *Gitea) GitURL(repo string) string {
	return strings.Replace(g.URL, "://", "://root:"+g.adminToken+"@", 1) + "/" + repo + ".git"
}

// NewRepo makes a private repo, so that nothing works without the token.
func (g *Gitea) NewRepo(t testing.TB, name string, files map[string]string) string {
	t.Helper()
	repo := Org + "/" + name
	g.Call(t, "", "POST /orgs/"+Org+"/repos", nil, `{"name": %s, "private": true, "default_branch": "main"}`, name)
	testenv.Git(t, testenv.Repo(t, files), "push", "--quiet", g.GitURL(repo), "main")
	testenv.Until(t, "Gitea has seen the first push", func() bool {
		var got struct{ Empty bool }
		g.Call(t, "", "GET /repos/"+repo, &got, "")
		return !got.Empty
	})
	return repo
}

// CopyRepo makes a repo with the files of another, at a fraction of the cost of a push.
func (g *Gitea) CopyRepo(t testing.TB, from, name string) {
	t.Helper()
	g.Call(t, "", "PATCH /repos/"+from, nil, `{"template": true}`)
	g.Call(t, "", "POST /repos/"+from+"/generate", nil, `{"owner": %s, "name": %s, "git_content": true, "private": true}`, Org, name)
}

func (g *Gitea) Protect(t testing.TB, repo string) {
	t.Helper()
	g.Call(t, "", "POST /repos/"+repo+"/branch_protections", nil, `{"rule_name": "mars/*", "enable_push": false}`)
}

func (g *Gitea) OpenIssue(t testing.TB, as, repo, title, body string) forge.Ref {
	t.Helper()
	ref := forge.Ref{Repo: repo}
	g.Call(t, as, "POST /repos/"+repo+"/issues", &ref, `{"title": %s, "body": %s}`, title, body)
	return ref
}

func (g *Gitea) OpenPull(t testing.TB, as, repo, branch, title string) forge.Ref {
	t.Helper()
	ref := forge.Ref{Repo: repo, Pull: true}
	g.Call(t, as, "POST /repos/"+repo+"/pulls", &ref, `{"title": %s, "head": %s, "base": "main"}`, title, branch)
	return ref
}

func giteaPath(kind string, ref forge.Ref) string {
	return fmt.Sprintf("/repos/%s/%s/%d", ref.Repo, kind, ref.Number)
}

// Edit first lets the second of the issue's last change pass, since Gitea's times are whole seconds.
func (g *Gitea) Edit(t testing.TB, as string, ref forge.Ref, body string) {
	t.Helper()
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	g.Call(t, as, "PATCH "+giteaPath("issues", ref), nil, `{"body": %s}`, body)
}

func (g *Gitea) Label(t testing.TB, as string, ref forge.Ref) {
	t.Helper()
	g.Call(t, as, "DELETE "+giteaPath("issues", ref)+"/labels", nil, "")
	g.Call(t, as, "POST "+giteaPath("issues", ref)+"/labels", nil, `{"labels": ["mars"]}`)
}

func (g *Gitea) Comment(t testing.TB, as string, ref forge.Ref, body string) {
	t.Helper()
	g.Call(t, as, "POST "+giteaPath("issues", ref)+"/comments", nil, `{"body": %s}`, body)
}

func (g *Gitea) Review(t testing.TB, as string, ref forge.Ref, verdict Verdict, body string, lines ...forge.LineComment) {
	t.Helper()
	var comments []json.RawMessage
	for _, line := range lines {
		comments = append(comments, fill(`{"path": %s, "new_position": %s, "body": %s}`, line.Path, line.Line, line.Body))
	}
	event := map[Verdict]string{RequestChanges: "REQUEST_CHANGES", Approve: "APPROVED", Unsent: "PENDING"}[verdict]
	g.Call(t, as, "POST "+giteaPath("pulls", ref)+"/reviews", nil, `{"event": %s, "body": %s, "comments": %s}`, event, body, comments)
}

func (g *Gitea) Close(t testing.TB, ref forge.Ref) {
	t.Helper()
	g.Call(t, Writer, "PATCH "+giteaPath("issues", ref), nil, `{"state": "closed"}`)
}

func (g *Gitea) Merge(t testing.TB, ref forge.Ref) {
	t.Helper()
	testenv.Until(t, "Gitea finds the pull request mergeable", func() bool {
		var got struct{ Mergeable bool }
		g.Call(t, Writer, "GET "+giteaPath("pulls", ref), &got, "")
		return got.Mergeable
	})
	g.Call(t, Writer, "POST "+giteaPath("pulls", ref)+"/merge", nil, `{"Do": "merge"}`)
}

func (g *Gitea) Status(t testing.TB, repo, commit string) string {
	t.Helper()
	var combined struct {
		Statuses []struct{ Context, Status string }
	}
	g.Call(t, "", "GET /repos/"+repo+"/commits/"+commit+"/status", &combined, "")
	for _, status := range combined.Statuses {
		if status.Context == forge.StatusName {
			return status.Status
		}
	}
	return ""
}
