// Package natstest lays out a three-node NATS cluster on loopback, as an operator would run one.
package natstest

import (
	"errors"
	"fmt"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"mars/internal/testenv"
)

// Node is all that is needed to start one server, in this process or in another.
type Node struct {
	Name, Dir, Routes string
	Port, RoutePort   int
}

// Cluster chooses the ports and folders of three nodes.
func Cluster(t testing.TB) []Node {
	nodes := make([]Node, 3)
	for i := range nodes {
		nodes[i] = Node{Name: fmt.Sprint("n", i), Dir: t.TempDir(), Port: testenv.ReservePort(t), RoutePort: testenv.ReservePort(t)}
	}
	for i := range nodes {
		nodes[i].Routes = fmt.Sprintf("nats://127.0.0.1:%d,nats://127.0.0.1:%d", nodes[(i+1)%3].RoutePort, nodes[(i+2)%3].RoutePort)
	}
	return nodes
}

// Addr is where clients reach the node.
func (n Node) Addr() string { return fmt.Sprint("127.0.0.1:", n.Port) }

// Start starts the node. It tells clients of no other node, so that they keep to the addresses that a test gave them.
func (n Node) Start() (*server.Server, error) {
	srv, err := server.NewServer(&server.Options{
		ServerName: n.Name, Host: "127.0.0.1", Port: n.Port, NoSigs: true, JetStream: true, StoreDir: n.Dir, SyncAlways: true,
		Cluster: server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: n.RoutePort, NoAdvertise: true},
		Routes:  server.RoutesFromStr(n.Routes),
	})
	if err != nil {
		return nil, err
	}
	if srv.Start(); !srv.ReadyForConnections(testenv.Patience) {
		return nil, errors.New("the NATS node did not come up")
	}
	return srv, nil
}
