package protocol

import (
	"context"
	"time"
)

// Fleet is a coordinator as its clients see it, whether in this process or behind the HTTP API.
type Fleet interface {
	// Submit returns once the job is durable.
	Submit(ctx context.Context, req Request) (JobInfo, error)
	Job(ctx context.Context, id string) (JobInfo, error)
	// Wait returns when the job has finished, in whatever state.
	Wait(ctx context.Context, id string) (JobInfo, error)
	Cancel(ctx context.Context, id string) (JobInfo, error)
	// Retry runs a failed or cancelled job again, under the same id.
	Retry(ctx context.Context, id string) (JobInfo, error)
	// Trace returns a page of the job's events with Seq above after.
	Trace(ctx context.Context, id string, after int64) ([]Event, error)
}

// Status is the fleet at one moment.
type Status struct {
	Serving bool         `json:"serving"`
	Workers []WorkerInfo `json:"workers"`
	Queued  int          `json:"queued"`
	Running int          `json:"running"`
	// Rejected counts the messages that were set aside as unreadable.
	Rejected uint64 `json:"rejected"`
	// Profile is the most authority that a job may ask for.
	Profile Profile `json:"execution_profile,omitempty"`
}

// WorkerInfo is a worker as users see it.
type WorkerInfo struct {
	Worker
	Jobs     []string  `json:"jobs"`
	LastSeen time.Time `json:"last_seen"`
}
