package protocol

import (
	"crypto/rand"
	"strings"
)

// The JetStream streams and buckets of a fleet.
const (
	BacklogStream  = "MARS_BACKLOG"  // one record per unfinished job
	JobStream      = "MARS_JOBS"     // one assignment per running job; each worker has a consumer
	ResultStream   = "MARS_RESULTS"  // reports, checkpoints and trace events that are not stored yet
	RejectedStream = "MARS_REJECTED" // messages that could not be read, kept for inspection
	LeaderBucket   = "MARS_LEADER"   // the coordinator's own lease
)

// Subject prefixes. Every subject on which a worker publishes ends in the worker's id. The server
// lets a worker use no other id, so the coordinator can rely on it.
const (
	BacklogPrefix    = "mars.backlog."    // + repo.job
	JobPrefix        = "mars.jobs."       // + kind.profile.host.worker
	ResultPrefix     = "mars.results."    // + worker
	CheckpointPrefix = "mars.checkpoint." // + worker
	TracePrefix      = "mars.trace."      // + worker
	FarewellPrefix   = "mars.farewell."   // + worker
	CancelPrefix     = "mars.cancel."     // + worker
	RejectedPrefix   = "mars.rejected."   // + the original subject
	RequestPrefix    = "mars.request."    // + request.worker
)

// The requests that a worker can make of the coordinator. The worker's id follows, after a dot.
const (
	HeartbeatSubject = RequestPrefix + "heartbeat"
	SourceSubject    = RequestPrefix + "source"
	ResumeSubject    = RequestPrefix + "resume"
	ReadSubject      = RequestPrefix + "read"
	NoRetrySubject   = RequestPrefix + "no-retry"
	UsersSubject     = RequestPrefix + "users"
)

// Sender returns the id of the worker that published on a subject.
func Sender(subject string) string { return subject[strings.LastIndex(subject, ".")+1:] }

// Route is the subject on which the job is handed to a worker: by kind, by the execution profile
// that it needs, and by host ("any" unless it needs a working tree).
func (j Job) Route(worker string) string {
	host := "any"
	if j.NeedsTree {
		host = j.Repo.Host
	}
	return JobPrefix + strings.Join([]string{string(j.Kind), string(j.Profile), host, worker}, ".")
}

// WorkerFilter matches every route to one worker, so no two workers' consumers overlap.
func WorkerFilter(worker string) string { return JobPrefix + "*.*.*." + worker }

// NewWorkerID returns an id for a worker. With credentials from `mars creds issue`, it is their
// name, an underscore and a random part. Any other worker's id starts with its host's name, and has no underscore.
func NewWorkerID(credentials, hostname string) string {
	random := strings.ToLower(rand.Text()[:10])
	if credentials != "" {
		return credentials + "_" + random
	}
	label, _, _ := strings.Cut(strings.ReplaceAll(hostname, "_", "-"), ".")
	if !IsToken(label) {
		label = "worker"
	}
	return label + "-" + random
}

// CredentialsOf returns the name of the issued credentials that a worker's id belongs to, or "" if it has none.
func CredentialsOf(worker string) string { return worker[:max(strings.LastIndex(worker, "_"), 0)] }

// ReturnBucket is the object store in which a worker leaves bundles and large results. Each set of
// issued credentials has its own, so that no worker can read or replace what another sends.
func ReturnBucket(worker string) string {
	if name := CredentialsOf(worker); name != "" {
		return "MARS_RETURNS_" + name
	}
	return "MARS_RETURNS"
}
