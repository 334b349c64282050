// Package jobs gives a worker the executor of each job kind.
//
// A kind has one file here that registers its executor. An executor that needs more than that file
// keeps the rest in a folder of the kind's name.
package jobs

import (
	"mars/configs"
	"mars/internal/home"
	"mars/protocol"
	"mars/worker"
)

// Host is what executors take from the host that they run on.
type Host struct {
	Home   home.Home
	Config *configs.Config
	// Program is the path of the mars binary.
	Program string
}

var builders = map[protocol.Kind]func(Host) worker.Executor{}

// Executors returns the executor of every kind.
func Executors(host Host) map[protocol.Kind]worker.Executor {
	executors := map[protocol.Kind]worker.Executor{}
	for kind, build := range builders {
		executors[kind] = aloneInCheckout(host.Home, build(host))
	}
	return executors
}
