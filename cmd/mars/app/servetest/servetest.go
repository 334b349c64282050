// Package servetest runs a real fleet behind the HTTP API and the dashboard, for their tests. Only the
// model is scripted. The binary never imports it.
package servetest

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"

	"mars/client"
	"mars/cmd/mars/app/fleet"
	"mars/configs"
	"mars/coordinator/api"
	"mars/coordinator/forge/forgetest"
	"mars/coordinator/store"
	"mars/coordinator/web"
	"mars/internal/home"
	"mars/internal/modeltest"
	"mars/internal/repo"
	"mars/internal/testenv"
	"mars/protocol"
	"mars/worker"
	"mars/worker/jobs/index"
	"mars/worker/jobs/role"
	"mars/worker/jobs/script"
)

// Hold, in a role job's task, keeps the model from answering until Release is called.
const Hold = "(hold on)"

// Server is a running fleet with its HTTP side.
type Server struct {
	*fleet.Fleet
	URL, Token string
	Ledger     *store.Ledger
	// Release lets the held jobs go on, and holds none from then on.
	Release func()
	// Forge is a stand-in on which the server may list repos.
	Forge forgetest.World

	t testing.TB
}

// Start runs a server until the test ends. The model gives every role job the same turns.
func Start(t testing.TB, turns ...modeltest.Answer) *Server {
	t.Helper()
	return StartWith(t, func(*configs.Config) {}, func(req modeltest.Request) modeltest.Answer { return req.Pick(turns) })
}

// StartWith is Start with other settings, and with a model that chooses its answer.
func StartWith(t testing.TB, configure func(*configs.Config), answer func(modeltest.Request) modeltest.Answer) *Server {
	t.Helper()
	released := make(chan struct{})
	s := &Server{Token: "the-token", Release: sync.OnceFunc(func() { close(released) }), t: t}
	h, cfg := home.Home{Dir: testenv.Dir(t)}, configs.Default()
	cfg.Execution.Profile, cfg.Worker.Concurrency, cfg.Worker.Drain = protocol.ProfileHost, "2", 0
	cfg.Server.AllowedHosts = []string{"Mars.example.com"}
	s.Forge = forgetest.StartGitHub(t)
	cfg.Forges = configs.Forges{s.Forge.Settings()}
	cfg.Model.URL = modeltest.Serve(t, func(req modeltest.Request) modeltest.Answer {
		if strings.Contains(req.Prompt(), Hold) {
			select {
			case <-released:
			case <-req.Gone:
				return modeltest.Status(http.StatusGone, "")
			}
		}
		return answer(req)
	}).URL
	configure(cfg)

	prometheus := api.NewPrometheus()
	var err error
	s.Fleet, err = fleet.Start(t.Context(), fleet.Options{
		Home: h, Config: cfg, Log: zerolog.Nop(), Profile: cfg.Execution.Profile, OnFinish: prometheus.Observe,
		Executors: map[protocol.Kind]worker.Executor{
			protocol.KindIndex:  index.Executor{Home: h, Settings: cfg.CodeIntel},
			protocol.KindScript: script.Executor{Home: h, Config: cfg},
			protocol.KindRole:   role.Executor{Home: h, Config: cfg},
		},
	})
	testenv.Must(t, err)
	s.Ledger = s.Queue.Databases.Ledger
	listener := httptest.NewServer((&api.Server{
		Coordinator: s.Coordinator, Auth: s.Coordinator.Authenticator(s.Token), Prometheus: prometheus, Dashboard: web.Handler(), Version: "test",
	}).Handler())
	s.URL = listener.URL
	t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
		testenv.Must(t, s.Close())
	})
	return s
}

// SignInLink returns a new link to the dashboard, as the operator.
func (s *Server) SignInLink() string {
	s.t.Helper()
	link, err := client.New(s.URL, s.Token, nil).SignInLink(s.t.Context())
	testenv.Must(s.t, err)
	return link
}

// Project is a small Go module with a test and a doc that both depend on Add.
var Project = map[string]string{
	"go.mod":       "module example.com/calc\n\ngo 1.22\n",
	"calc.go":      "package calc\n\nfunc Add(a, b int) int { return a + b }\n",
	"double.go":    "package calc\n\nfunc Double(a int) int { return Add(a, a) }\n",
	"calc_test.go": "package calc\n\nimport \"testing\"\n\nfunc TestDouble(t *testing.T) { Double(1) }\n",
	"README.md":    "# calc\n\nSee [the source](calc.go).\n",
}

// ProjectUser is another module, which calls Project's Add and tests that.
var ProjectUser = map[string]string{
	"go.mod":      "module example.com/payroll\n\ngo 1.22\n\nrequire example.com/calc v1.0.0\n",
	"pay.go":      "package payroll\n\nimport \"example.com/calc\"\n\nfunc Salary(base, bonus int) int { return calc.Add(base, bonus) }\n",
	"pay_test.go": "package payroll\n\nimport \"testing\"\n\nfunc TestSalary(t *testing.T) { Salary(1, 2) }\n",
}

// IndexAs commits files in a folder of this name, and indexes it as Index does.
func (s *Server) IndexAs(name string, files map[string]string) protocol.JobInfo {
	s.t.Helper()
	root := filepath.Join(testenv.Dir(s.t), name)
	testenv.Must(s.t, os.Rename(testenv.Repo(s.t, files), root))
	return s.Index(root)
}

// Index registers the repo at root, and returns its index job once that has finished.
func (s *Server) Index(root string) protocol.JobInfo {
	s.t.Helper()
	job, err := s.Submit(s.t.Context(), protocol.Request{Kind: protocol.KindIndex, Repo: root})
	testenv.Must(s.t, err)
	testenv.Must(s.t, s.Ledger.SaveRepo(s.t.Context(), protocol.RepoInfo{ID: job.RepoID, Root: job.Repo, Registered: true}))
	return s.Finish(job)
}

// Engineer submits a role job with the role's default trust raised to contributor.
func (s *Server) Engineer(root, task string) protocol.JobInfo {
	s.t.Helper()
	s.Record(root, func(db *store.Store) error {
		return db.SetTrust(s.t.Context(), protocol.TrustChange{Role: "engineer", Level: protocol.TrustContributor, Reason: task})
	})
	job, err := s.Submit(s.t.Context(), protocol.Request{
		Kind: protocol.KindRole, Repo: root, Spec: protocol.Spec{Role: &protocol.RoleSpec{Name: "engineer", Task: task}},
	})
	testenv.Must(s.t, err)
	return job
}

// Record writes to the database of the repo at root.
func (s *Server) Record(root string, write func(*store.Store) error) {
	s.t.Helper()
	testenv.Must(s.t, s.Queue.Databases.Use(s.t.Context(), repo.ID(root), write))
}

// Finish waits for a job, and returns it as it ended.
func (s *Server) Finish(job protocol.JobInfo) protocol.JobInfo {
	s.t.Helper()
	job, err := s.Wait(s.t.Context(), job.ID)
	testenv.Must(s.t, err)
	return job
}
