//go:build chaos && linux

package chaos

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"mars/internal/testenv"
	"mars/protocol"
)

// A fault strikes, lasts for a while, and is mended before strike returns.
type fault struct {
	name   string
	strike func(*world)
}

var allFaults = []fault{
	killWorker, killWorker, stopWorker, killCoordinator, killCoordinator,
	freezeWorker, killNode, cutWorkerOff, restartRedis, flushRedis,
}

// outage is how long a killed process stays down.
func (w *world) outage() { time.Sleep(time.Duration(w.random.IntN(1500)) * time.Millisecond) }

func (w *world) killAndRestart(p *process) {
	w.kills.Add(1)
	_ = p.end(syscall.SIGKILL)
	w.outage()
	p.start()
}

// heldJob starts a role job and holds it after its commit is in a checkpoint, so that a fault is
// sure to hit the middle of a conversation.
func (w *world) heldJob() (id string, turn heldTurn) {
	id = w.submit(request{
		Kind: protocol.KindRole, Repo: w.repos[0], Key: "held-" + protocol.NewID(time.Now()),
		Spec: protocol.Spec{Role: &protocol.RoleSpec{Name: "engineer", Task: heldTask}},
	})
	turn = testenv.Receive(w.t, w.held, "the held job to commit")
	testenv.Until(w.t, "the commit is in a checkpoint", func() bool {
		bundles, _ := filepath.Glob(filepath.Join(w.home, "checkpoints", id, "*.bundle"))
		return slices.ContainsFunc(bundles, func(path string) bool {
			heads, _ := exec.Command("git", "bundle", "list-heads", path).Output()
			return strings.Contains(string(heads), turn.commit)
		})
	})
	w.checkpointed[id] = turn.commit
	return id, turn
}

// finishHeld lets every further attempt of a held job through, until it has finished.
func (w *world) finishHeld(id string) {
	testenv.Until(w.t, "the held job finishes", func() bool {
		for len(w.held) > 0 {
			close((<-w.held).release)
		}
		return w.finished(id)
	})
}

func (w *world) finished(id string) bool {
	job, err := w.client.Job(w.t.Context(), id)
	return err == nil && job.State.Final()
}

var killWorker = fault{"kill a busy worker", func(w *world) {
	id, turn := w.heldJob()
	w.killAndRestart(turn.worker.process)
	w.finishHeld(id)
}}

var stopWorker = fault{"stop a busy worker", func(w *world) {
	id, turn := w.heldJob()
	testenv.Must(w.t, turn.worker.end(syscall.SIGTERM))
	turn.worker.start()
	w.finishHeld(id)
}}

var killCoordinator = fault{"kill the coordinator", func(w *world) {
	id, turn := w.heldJob()
	w.kills.Add(1)
	_ = w.coordinator.end(syscall.SIGKILL)
	close(turn.release) // the job goes on without a coordinator
	w.outage()
	w.coordinator.start()
	w.finishHeld(id)
}}

var killNode = fault{"kill a NATS node", func(w *world) {
	node := w.nodes[w.random.IntN(len(w.nodes))]
	_ = node.end(syscall.SIGKILL)
	// The two that are left must carry a job from start to end.
	id, turn := w.heldJob()
	close(turn.release)
	w.finishHeld(id)
	node.start()
}}

// loseLease takes a worker out until its job runs elsewhere, then brings it back while the second
// attempt is still held. Only the fence then keeps the first attempt from being the one that counts.
func (w *world) loseLease(takeOut, bringBack func(*workerProcess)) {
	id, first := w.heldJob()
	takeOut(first.worker)
	w.lostLease[id] = first.worker
	close(first.release)
	second := testenv.Receive(w.t, w.held, "the job to start again")
	bringBack(first.worker)
	testenv.Until(w.t, "the first worker has given up or reported", func() bool {
		return strings.Contains(first.worker.output(), "lease is lost job="+id) || w.finished(id) ||
			strings.Contains(w.coordinator.output(), "lost lease job="+id)
	})
	close(second.release)
	w.finishHeld(id)
}

var freezeWorker = fault{"freeze a worker past its lease", func(w *world) {
	w.loseLease(func(p *workerProcess) { p.signal(syscall.SIGSTOP) }, func(p *workerProcess) { p.signal(syscall.SIGCONT) })
}}

var cutWorkerOff = fault{"cut a worker off past its lease", func(w *world) {
	each := func(do func(*testenv.Proxy)) func(*workerProcess) {
		return func(p *workerProcess) {
			for _, proxy := range p.proxies {
				do(proxy)
			}
		}
	}
	w.loseLease(each((*testenv.Proxy).Cut), each((*testenv.Proxy).Mend))
}}

var restartRedis = fault{"kill and restart Redis", func(w *world) {
	w.redis.Kill()
	w.outage()
	w.redis.Start()
}}

var flushRedis = fault{"flush Redis", func(w *world) {
	client := w.redisClient()
	defer client.Close()
	testenv.Must(w.t, client.FlushAll(w.t.Context()).Err())
}}

func (w *world) redisClient() *redis.Client {
	options, err := redis.ParseURL(w.redis.URL)
	testenv.Must(w.t, err)
	return redis.NewClient(options)
}
