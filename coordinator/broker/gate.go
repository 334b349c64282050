package broker

import (
	"bytes"
	"context"
	"crypto/subtle"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"mars/internal/bus"
	"mars/internal/home"
	"mars/protocol"
)

// revokePoll is how often the gate looks for connections whose credentials have been revoked.
const revokePoll = 500 * time.Millisecond

// gate lets clients in. It reads a worker's credentials at each connection, so issuing them needs no restart.
//
// Permissions alone would not confine a worker, because NATS does not check the subject that a
// request names for its reply: a worker could have the server write to any subject for it. So each
// set of credentials gets a NATS account of its own, which imports the workers' subjects from the
// fleet's account. A reply then never leaves the worker's account.
type gate struct {
	home     home.Home
	operator bus.Credentials
	server   *server.Server // set before the server starts

	mu        sync.Mutex
	connected map[uint64]login // by connection id
}

type login struct {
	name   string
	digest []byte
}

func (g *gate) Check(client server.ClientAuthentication) bool {
	opts := client.GetOpts()
	if opts.Username == g.operator.Name {
		client.RegisterUser(&server.User{Username: opts.Username})
		return subtle.ConstantTimeCompare([]byte(opts.Password), []byte(g.operator.Password)) == 1
	}
	stored, err := readIssued(g.home, opts.Username)
	if err != nil || subtle.ConstantTimeCompare(stored.digest, digest(opts.Password)) != 1 {
		return false
	}
	// A worker gives its id as the connection's name. With any other name, it can only send a
	// heartbeat without an id, whose answer tells a worker of another wire version why it is refused.
	permissions := &server.Permissions{Publish: &server.SubjectPermission{Allow: []string{protocol.HeartbeatSubject}}}
	if protocol.IsToken(opts.Name) && protocol.CredentialsOf(opts.Name) == opts.Username {
		permissions = workerPermissions(opts.Name)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	account, err := g.account(opts.Username)
	if err != nil {
		return false
	}
	g.connected[client.GetID()] = login{opts.Username, stored.digest}
	client.RegisterUser(&server.User{Username: opts.Username, Account: account, Permissions: permissions})
	return true
}

// workerPermissions is all that a worker needs: to pull its own assignments, to report and ask under
// its own id, and to write to its own bucket. Jobs are submitted over HTTP and trust lives in
// SQLite, so neither is in reach.
func workerPermissions(id string) *server.Permissions {
	consumer, bucket := protocol.JobStream+"."+id, protocol.ReturnBucket(id)
	return &server.Permissions{
		Publish: &server.SubjectPermission{Allow: []string{
			protocol.RequestPrefix + "*." + id,
			protocol.ResultPrefix + id, protocol.CheckpointPrefix + id, protocol.TracePrefix + id, protocol.FarewellPrefix + id,

			"$JS.API.CONSUMER.INFO." + consumer,
			"$JS.API.CONSUMER.MSG.NEXT." + consumer,
			"$JS.ACK." + consumer + ".>",
			"$JS.ACK.*.*." + consumer + ".>",

			"$JS.API.STREAM.INFO.OBJ_" + bucket,
			"$JS.API.STREAM.PURGE.OBJ_" + bucket,
			"$JS.API.DIRECT.GET.OBJ_" + bucket + ".>",
			"$O." + bucket + ".>",
		}},
		Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX.>", protocol.CancelPrefix + id}},
	}
}

// The subjects that cross from a worker's account into the fleet's. A pull may get several answers.
var services = map[string]server.ServiceRespType{
	protocol.RequestPrefix + ">":    server.Singleton,
	protocol.ResultPrefix + "*":     server.Singleton,
	protocol.CheckpointPrefix + "*": server.Singleton,
	protocol.TracePrefix + "*":      server.Singleton,
	protocol.FarewellPrefix + "*":   server.Singleton,
	"$JS.API.CONSUMER.INFO.>":       server.Singleton,
	"$JS.API.CONSUMER.MSG.NEXT.>":   server.Streamed,
	"$JS.API.STREAM.>":              server.Singleton,
	"$JS.API.DIRECT.GET.>":          server.Singleton,
	"$JS.ACK.>":                     server.Singleton,
	"$O.>":                          server.Singleton,
}

// export offers the workers' subjects from the fleet's account.
func (g *gate) export() error {
	fleet := g.server.GlobalAccount()
	err := fleet.AddStreamExport(protocol.CancelPrefix+"*", nil)
	for subject, answers := range services {
		err = errors.Join(err, fleet.AddServiceExportWithResponse(subject, answers, nil))
	}
	return err
}

// account returns the account of the credentials with this name, and makes it at their first connection.
func (g *gate) account(name string) (*server.Account, error) {
	account, isNew := g.server.LookupOrRegisterAccount("worker-" + name)
	if !isNew {
		return account, nil
	}
	fleet := g.server.GlobalAccount()
	err := account.AddStreamImport(fleet, protocol.CancelPrefix+"*", "")
	for subject := range services {
		err = errors.Join(err, account.AddServiceImport(fleet, subject, subject))
	}
	return account, err
}

// disconnectRevoked ends, until ctx ends, each connection whose credentials have been revoked or replaced.
func (g *gate) disconnectRevoked(ctx context.Context) {
	for bus.Pause(ctx, revokePoll) {
		var revoked []uint64
		g.mu.Lock()
		for id, login := range g.connected {
			stored, err := readIssued(g.home, login.name)
			if g.server.GetClient(id) == nil {
				delete(g.connected, id)
			} else if errors.Is(err, errNotIssued) || err == nil && !bytes.Equal(stored.digest, login.digest) {
				revoked = append(revoked, id)
			}
		}
		g.mu.Unlock()
		for _, id := range revoked {
			_ = g.server.DisconnectClientByID(id) // it fails only if the client has left
		}
	}
}
