//go:build chaos && linux

package chaos

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"mars/client"
	"mars/internal/home"
	"mars/internal/testenv"
	"mars/internal/testenv/natstest"
	"mars/protocol"
)

// process is a program that can be killed and started again. All its runs share one log.
type process struct {
	t    *testing.T
	name string
	log  string
	argv []string
	env  []string
	cmd  *exec.Cmd
	// joinsBeforeStart is how often its earlier runs have joined the fleet.
	joinsBeforeStart int
}

func (p *process) start() {
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	testenv.Must(p.t, err)
	defer log.Close()
	p.cmd = exec.Command(p.argv[0], p.argv[1:]...)
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append(os.Environ(), p.env...), log, log
	p.joinsBeforeStart = len(joinedAs.FindAllString(p.output(), -1))
	testenv.Must(p.t, p.cmd.Start())
}

func (p *process) signal(signal syscall.Signal) { testenv.Must(p.t, p.cmd.Process.Signal(signal)) }

func (p *process) end(signal syscall.Signal) error {
	_ = p.cmd.Process.Signal(signal) // it may have ended already
	return p.cmd.Wait()
}

func (p *process) output() string {
	data, _ := os.ReadFile(p.log)
	return string(data)
}

type workerProcess struct {
	*process
	home    string
	proxies []*testenv.Proxy
}

var joinedAs = regexp.MustCompile(`joined the fleet .*worker=(\S+)`)

// ids lists the ids under which the worker has joined, oldest first.
func (p *workerProcess) ids() (ids []string) {
	for _, match := range joinedAs.FindAllStringSubmatch(p.output(), -1) {
		ids = append(ids, match[1])
	}
	return ids
}

// world is a whole fleet. Two workers share the coordinator's home, and two have homes of their own.
type world struct {
	t           *testing.T
	dir, home   string
	random      *rand.Rand
	repos       []string
	nodes       []*process
	redis       *testenv.Redis
	coordinator *process
	workers     []*workerProcess
	client      *client.Client
	// held receives each model request of a job that a fault wants to hold.
	held chan heldTurn

	mu           sync.Mutex
	acknowledged map[string]acknowledged // by key
	rerun        int
	lifecycles   map[string]string // the repo of each, by its id
	// checkpointed holds, by job, a commit that a checkpoint was seen to hold.
	checkpointed map[string]string
	// lostLease holds, by job, the worker that lost its lease before it signed the work.
	lostLease map[string]*workerProcess
	// served counts the answers of the models, and kills the SIGKILLs sent to mars.
	served, kills atomic.Int64
}

type acknowledged struct {
	id, repo string
	kind     protocol.Kind
}

func newWorld(t *testing.T, binary string, seed uint64, repos int) *world {
	testenv.Need(t, "bwrap")
	w := &world{
		t: t, dir: testenv.Dir(t), random: newRandom(seed), redis: testenv.StartRedis(t), held: make(chan heldTurn, 64),
		acknowledged: map[string]acknowledged{}, lifecycles: map[string]string{},
		checkpointed: map[string]string{}, lostLease: map[string]*workerProcess{},
	}
	w.home = filepath.Join(w.dir, "coordinator")
	for i := range repos {
		w.repos = append(w.repos, testenv.Repo(t, map[string]string{"main.go": fmt.Sprintf("package main\n\nfunc main() { f%d() }\n\nfunc f%[1]d() {}\n", i)}))
	}
	nodes := natstest.Cluster(t)
	var direct []string
	for _, node := range nodes {
		spec, _ := json.Marshal(node)
		w.nodes = append(w.nodes, w.spawn(node.Name, []string{nodeVariable + "=" + string(spec)}, os.Args[0]))
		direct = append(direct, "nats://"+node.Addr())
	}
	testenv.Until(t, "the NATS nodes listen", func() bool { return listening(nodes) })
	address := fmt.Sprint("127.0.0.1:", testenv.ReservePort(t))
	w.coordinator = w.spawn("coordinator", settings(w.home), binary, "serve", "--concurrency=0", "--addr", address,
		"--nats-url", strings.Join(direct, ","), "--redis-url", w.redis.URL)
	token, err := client.HomeToken(home.Home{Dir: w.home})
	testenv.Must(t, err)
	w.client = client.New("http://"+address, token, nil)
	for i := range 4 {
		w.addWorker(binary, fmt.Sprint("worker", i), i < 2, nodes)
	}
	testenv.Until(t, "all workers have joined", func() bool {
		status, _ := w.client.Status(t.Context())
		return len(status.Workers) == len(w.workers)
	})
	return w
}

func listening(nodes []natstest.Node) bool {
	for _, node := range nodes {
		conn, err := net.Dial("tcp", node.Addr())
		if err != nil {
			return false
		}
		conn.Close()
	}
	return true
}

// settings shorten the lease to keep the test short, and allow the many attempts that many faults may cost.
func settings(home string) []string {
	return []string{
		"MARS_HOME=" + home, "MARS_EXECUTION_PROFILE=isolated",
		"MARS_QUEUE_LEASE=6s", "MARS_QUEUE_BACKOFF=100ms", "MARS_QUEUE_MAX_ATTEMPTS=20",
		"MARS_WORKER_DRAIN=0s",
	}
}

func (w *world) spawn(name string, env []string, argv ...string) *process {
	p := &process{t: w.t, name: name, log: filepath.Join(w.dir, name+".log"), argv: argv, env: env}
	p.start()
	w.t.Cleanup(func() {
		_ = p.end(syscall.SIGKILL)
		if w.t.Failed() {
			lines := strings.Split(p.output(), "\n")
			w.t.Logf("the end of %s's log:\n%s", name, strings.Join(lines[max(0, len(lines)-25):], "\n"))
		}
	})
	return p
}

func (w *world) addWorker(binary, name string, local bool, nodes []natstest.Node) {
	worker := &workerProcess{home: filepath.Join(w.dir, name)}
	if local {
		worker.home = w.home
	}
	var urls []string
	for _, node := range nodes {
		proxy := testenv.StartProxy(w.t, node.Addr())
		worker.proxies, urls = append(worker.proxies, proxy), append(urls, "nats://"+proxy.Addr)
	}
	worker.process = w.spawn(name, settings(worker.home), binary, "worker", "--concurrency=2",
		"--nats-url", strings.Join(urls, ","), "--model-endpoint", w.model(worker, name).URL)
	w.workers = append(w.workers, worker)
}

type request = protocol.Request

// newRequest makes mostly refreshes of working trees, some that any host can run, and some role jobs.
func (w *world) newRequest(number int) request {
	req := request{Kind: protocol.KindIndex, Repo: w.repos[w.random.IntN(len(w.repos))], Key: fmt.Sprint("job-", number)}
	switch draw := w.random.IntN(100); {
	case draw < 5:
		req.Kind, req.Role = protocol.KindRole, &protocol.RoleSpec{Name: "engineer", Task: "sign the repo"}
	case draw < 15:
		req.Ref = "HEAD"
	}
	return req
}

// submit repeats a request until it is acknowledged, as a careful client would.
func (w *world) submit(req request) string {
	for deadline := time.Now().Add(testenv.Patience); ; time.Sleep(100 * time.Millisecond) {
		job, err := w.client.Submit(w.t.Context(), req)
		if err == nil {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.acknowledged[req.Key] = acknowledged{job.ID, req.Repo, req.Kind}
			return job.ID
		}
		if time.Now().After(deadline) || w.t.Context().Err() != nil {
			w.t.Errorf("submit %s: %v", req.Key, err)
			return ""
		}
	}
}

// startLifecycle starts one lifecycle. After an answer is lost, it looks before it asks again, as a careful client would.
func (w *world) startLifecycle(repo, goal string) {
	ctx := w.t.Context()
	testenv.Until(w.t, "the lifecycle is acknowledged", func() bool {
		started, err := w.client.Workflows(ctx, protocol.WorkflowFilter{})
		for _, workflow := range started {
			if workflow.Title == goal {
				w.lifecycles[workflow.ID] = repo
				return true
			}
		}
		if err == nil {
			_, _ = w.client.StartLifecycle(ctx, protocol.LifecycleRequest{Repo: repo, Goal: goal}) // the next look tells
		}
		return false
	})
}
