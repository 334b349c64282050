package jobs

import (
	"mars/protocol"
	"mars/worker"
	"mars/worker/jobs/trial"
)

func init() {
	builders[protocol.KindTrial] = func(h Host) worker.Executor {
		return trial.Executor{Home: h.Home, Settings: h.Config.CodeIntel}
	}
}
