package jobs

import (
	"mars/protocol"
	"mars/worker"
	"mars/worker/jobs/record"
)

func init() {
	builders[protocol.KindRecord] = func(h Host) worker.Executor { return record.Executor{Home: h.Home, Config: h.Config} }
}
