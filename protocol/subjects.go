package protocol

import "strings"

// The JetStream streams and buckets of a fleet.
const (
	BacklogStream  = "MARS_BACKLOG"  // one record per unfinished job
	JobStream      = "MARS_JOBS"     // one assignment per running job; each worker has a consumer
	ResultStream   = "MARS_RESULTS"  // reports and trace events not yet projected
	RejectedStream = "MARS_REJECTED" // messages that could not be read, kept for inspection
	SourceBucket   = "MARS_SOURCE"   // git bundles on their way to workers
	ReturnBucket   = "MARS_RETURNS"  // git bundles and large results on their way back
	LeaderBucket   = "MARS_LEADER"   // the coordinator's own lease
)

// Subjects and subject prefixes. Workers may publish only on results, traces, farewells and requests.
const (
	BacklogPrefix  = "mars.backlog."  // + repo.job
	JobPrefix      = "mars.jobs."     // + kind.profile.host.worker
	ResultPrefix   = "mars.results."  // + job
	TracePrefix    = "mars.trace."    // + job
	FarewellPrefix = "mars.farewell." // + worker
	CancelPrefix   = "mars.cancel."   // + worker
	RejectedPrefix = "mars.rejected." // + the original subject
	RequestPrefix  = "mars.request."

	HeartbeatSubject = RequestPrefix + "heartbeat"
	SourceSubject    = RequestPrefix + "source"
	NoRetrySubject   = RequestPrefix + "no-retry"
)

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
