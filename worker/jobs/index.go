package jobs

import (
	"mars/protocol"
	"mars/worker"
	"mars/worker/jobs/index"
)

func init() {
	builders[protocol.KindIndex] = func(h Host) worker.Executor {
		return index.Executor{Home: h.Home, Settings: h.Config.CodeIntel}
	}
}
