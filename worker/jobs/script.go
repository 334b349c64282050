package jobs

import (
	"mars/protocol"
	"mars/worker"
	"mars/worker/jobs/script"
)

func init() {
	builders[protocol.KindScript] = func(h Host) worker.Executor { return script.Executor{Home: h.Home, Config: h.Config} }
}
