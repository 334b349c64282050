package protocol

import (
	"crypto/sha256"
	"fmt"
)

// Lease is one worker's right to run one job. Its token is the fence: the coordinator accepts
// nothing that is sent under any token but the job's current one.
type Lease struct {
	Job   string `json:"job"`
	Token string `json:"token"`
}

// Assignment hands a job to a worker. It is also the durable form of the lease.
type Assignment struct {
	Job   Job    `json:"job"`
	Token string `json:"token"`
	// Generation ties the lease to one version of the job's backlog record, so that rewriting the
	// record revokes the lease in a single write.
	Generation int    `json:"generation"`
	Attempt    int    `json:"attempt"`
	Worker     string `json:"worker"`
	// Embedded marks a worker in the coordinator's process, which cannot outlive it.
	Embedded bool `json:"embedded,omitempty"`
}

// Lease is the lease that the assignment grants.
func (a Assignment) Lease() Lease { return Lease{a.Job.ID, a.Token} }

// Worker is what a worker offers.
type Worker struct {
	ID       string  `json:"id"`
	Host     string  `json:"host"` // identifies a mars home, and so the trees and graphs that it can reach
	Hostname string  `json:"hostname"`
	Kinds    []Kind  `json:"kinds"`
	Profile  Profile `json:"execution_profile"`
	Slots    int     `json:"slots"`
	Embedded bool    `json:"embedded"`
	Draining bool    `json:"draining"`
}

// Held is a lease that a worker still holds.
type Held struct {
	Lease
	Progress *Progress `json:"progress,omitempty"`
}

// Heartbeat announces a worker and renews its leases.
type Heartbeat struct {
	Worker Worker `json:"worker"`
	Held   []Held `json:"held"`
	// Unfit lists the kinds of job that the worker would fail at once, for want of disk or of a model.
	Unfit []Kind `json:"unfit,omitempty"`
	// Repos lists the repos whose source the worker has cached.
	Repos []string `json:"repos,omitempty"`
	// Pauses has an entry for each of the worker's model endpoints.
	Pauses Pauses `json:"pauses,omitempty"`
}

// Pauses says for how many more milliseconds each model endpoint has asked not to be called. The key
// is a digest of the endpoint and its API key, so only a worker that has the same key can slow another.
type Pauses map[string]int64

// Farewell is a worker's last message. It follows the worker's reports through the same stream, so
// any lease still open when it arrives was never used.
type Farewell struct {
	Worker string `json:"worker"`
}

// Orders answers a Heartbeat.
type Orders struct {
	Lost      []Lease `json:"lost,omitempty"`      // stop, and report nothing
	Cancelled []Lease `json:"cancelled,omitempty"` // stop, and report what was done
	// Pauses holds those of the worker's endpoints that another worker must wait longer for.
	Pauses Pauses `json:"pauses,omitempty"`
	// BeatMillis is how often the coordinator wants to hear from the worker.
	BeatMillis int64 `json:"beat_ms"`
}

// Reply answers any request of a worker.
type Reply[T any] struct {
	Value T      `json:"value"`
	Error string `json:"error,omitempty"`
	// Refused means that asking again cannot help.
	Refused bool `json:"refused,omitempty"`
}

// ObjectName names an object that belongs to this lease. Workers that share credentials can list
// each other's objects, so the name gives away only a digest of the token.
func (l Lease) ObjectName(what string) string {
	sum := sha256.Sum256([]byte(l.Token))
	return fmt.Sprintf("%s-%x-%s", l.Job, sum[:8], what)
}
