package jobs

import (
	"mars/protocol"
	"mars/worker"
	"mars/worker/jobs/role"
)

func init() {
	builders[protocol.KindRole] = func(h Host) worker.Executor {
		return role.Executor{Home: h.Home, Config: h.Config, Program: h.Program}
	}
}
