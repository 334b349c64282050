package broker

import (
	"crypto/subtle"
	"os"

	"github.com/nats-io/nats-server/v2/server"

	"mars/internal/bus"
	"mars/internal/home"
	"mars/protocol"
)

// gate lets clients in. It reads a worker's entry at each connection, so issuing and revoking
// credentials need no restart.
type gate struct {
	home     home.Home
	operator bus.Credentials
}

func (g gate) Check(client server.ClientAuthentication) bool {
	name, password := client.GetOpts().Username, client.GetOpts().Password
	if name == g.operator.Name {
		client.RegisterUser(&server.User{Username: name})
		return subtle.ConstantTimeCompare([]byte(password), []byte(g.operator.Password)) == 1
	}
	if !protocol.IsToken(name) {
		return false
	}
	stored, err := os.ReadFile(digestFile(g.home, name))
	if err != nil || subtle.ConstantTimeCompare(stored, digest(password)) != 1 {
		return false
	}
	client.RegisterUser(&server.User{Username: name, Permissions: WorkerPermissions(name)})
	return true
}

// WorkerPermissions is all that a worker needs: to pull and report its jobs, read source bundles
// and write its own. Jobs are submitted over HTTP and trust lives in SQLite, so neither is in reach.
func WorkerPermissions(name string) *server.Permissions {
	source, returns := "OBJ_"+protocol.SourceBucket, "OBJ_"+protocol.ReturnBucket
	return &server.Permissions{
		Publish: &server.SubjectPermission{Allow: []string{
			protocol.RequestPrefix + "*", protocol.ResultPrefix + "*", protocol.TracePrefix + "*", protocol.FarewellPrefix + "*",
			"$JS.API.CONSUMER.INFO." + protocol.JobStream + ".*",
			"$JS.API.CONSUMER.MSG.NEXT." + protocol.JobStream + ".*",
			"$JS.ACK." + protocol.JobStream + ".>",
			"$JS.ACK.*.*." + protocol.JobStream + ".>",

			"$JS.API.STREAM.INFO." + source,
			"$JS.API.DIRECT.GET." + source + ".>",
			"$JS.API.CONSUMER.CREATE." + source + ".>",
			"$JS.API.CONSUMER.DELETE." + source + ".*",
			"$JS.FC." + source + ".>",
			"$JS.FC.*.*." + source + ".>",

			"$JS.API.STREAM.INFO." + returns,
			"$JS.API.DIRECT.GET." + returns + ".$O." + protocol.ReturnBucket + ".M.*",
			"$O." + protocol.ReturnBucket + ".>",
		}},
		Subscribe: &server.SubjectPermission{Allow: []string{bus.InboxPrefix(name) + ".>", protocol.CancelPrefix + "*"}},
	}
}
