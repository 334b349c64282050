package fleet_test

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"mars/cmd/mars/app/fleet"
	"mars/configs"
	"mars/coordinator/broker"
	"mars/internal/bus"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/internal/testenv"
	"mars/internal/testenv/natstest"
	"mars/protocol"
	"mars/worker"
)

func TestOnlyIssuedCredentialsGetIn(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	creds, err := broker.Issue(r.home, "w")
	testenv.Must(t, err)
	dial := func(creds *bus.Credentials) error {
		conn, err := bus.Dial(configs.NATS{URL: r.BrokerURL}, creds, zerolog.Nop())
		if err == nil {
			conn.Close()
		}
		return err
	}
	testenv.Must(t, dial(creds))
	for _, wrong := range []*bus.Credentials{nil, {Name: "w", Password: "guess"}, {Name: "operator", Password: creds.Password}, {Name: "../api-token", Password: "x"}} {
		wantError(t, dial(wrong), failure.Refused, "refused the credentials")
	}
	testenv.Must(t, broker.Revoke(r.home, "w"))
	wantError(t, dial(creds), failure.Refused, "refused the credentials")
}

func TestWorkerCredentialsCannotMakeOrRemoveJobs(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	conn := r.dial("w", r.config.NATS.Listen)
	denied := make(chan error, 1)
	conn.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { denied <- err })
	for _, subject := range []string{
		protocol.BacklogPrefix + "repo.job", protocol.JobPrefix + "role.host.any.w", protocol.CancelPrefix + "w",
		"$JS.API.STREAM.PURGE." + protocol.BacklogStream, "$JS.API.STREAM.MSG.GET." + protocol.JobStream,
		"$JS.API.CONSUMER.CREATE." + protocol.JobStream + ".mine", "$KV." + protocol.LeaderBucket + ".coordinator",
		"$O." + protocol.SourceBucket + ".C.x",
	} {
		testenv.Must(t, conn.Publish(subject, nil))
		contains(t, testenv.Receive(t, denied, "a refusal of "+subject).Error(), subject)
	}
	for _, subject := range []string{">", protocol.JobPrefix + ">", protocol.RequestPrefix + "*", bus.InboxPrefix("operator") + ".>"} {
		_, err := conn.SubscribeSync(subject)
		testenv.Must(t, err)
		contains(t, testenv.Receive(t, denied, "a refusal of "+subject).Error(), subject)
	}
}

func TestAWorkerOfAnotherWireVersionIsRefusedByName(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	msg, err := r.dial("w", r.config.NATS.Listen).Request(protocol.HeartbeatSubject, []byte(`{"v":2,"body":{"worker":{"id":"build7-new","slots":[1]}}}`), testenv.Patience)
	testenv.Must(t, err)
	reply, err := protocol.Decode[protocol.Reply[protocol.Orders]](msg.Data)
	testenv.Must(t, err)
	equal(t, "refused", reply.Refused, true)
	contains(t, reply.Error, `"build7-new": it speaks wire version 2`)
	status, _ := r.Status(t.Context())
	equal(t, "workers", len(status.Workers), 0)
}

func TestListeningBeyondLoopbackNeedsTLS(t *testing.T) {
	t.Parallel()
	h := home.Home{Dir: testenv.Dir(t)}
	opts := broker.Options{Home: h, StoreDir: h.Path("nats"), Listen: "0.0.0.0:0", Log: zerolog.Nop()}
	_, err := broker.Start(opts)
	wantError(t, err, failure.Refused, "mars creds issue")

	creds, err := broker.Issue(h, "w")
	testenv.Must(t, err)
	server, err := broker.Start(opts)
	testenv.Must(t, err)
	defer server.Close()
	own, err := server.Dial()
	testenv.Must(t, err)
	own.Close()
	conn, err := bus.Dial(configs.NATS{URL: server.URL()}, creds, zerolog.Nop())
	testenv.Must(t, err)
	defer conn.Close()
	equal(t, "TLS", conn.TLSRequired(), true)

	stranger, err := broker.Issue(home.Home{Dir: testenv.Dir(t)}, "w")
	testenv.Must(t, err)
	creds.CA = stranger.CA
	_, err = bus.Dial(configs.NATS{URL: server.URL()}, creds, zerolog.Nop())
	wantError(t, err, failure.Busy, "certificate")
}

func TestATakenNATSPortIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	h := home.Home{Dir: testenv.Dir(t)}
	_, err := broker.Start(broker.Options{Home: h, StoreDir: h.Path("nats"), Listen: r.config.NATS.Listen, Log: zerolog.Nop()})
	wantError(t, err, failure.Refused, "address already in use")
}

func TestAClusterHoldsThreeCopiesAndAdmitsOneCoordinator(t *testing.T) {
	t.Parallel()
	var urls []string
	for _, node := range natstest.Cluster(t) {
		server, err := node.Start()
		testenv.Must(t, err)
		t.Cleanup(func() { server.Shutdown(); server.WaitForShutdown() })
		urls = append(urls, "nats://"+node.Addr())
	}
	r := newRig(t, automatic, func(r *rig) { r.config.NATS.URL = strings.Join(urls, ",") })
	for stream := range r.Conn.JS.ListStreams(t.Context()).Info() {
		equal(t, "replicas of "+stream.Config.Name, stream.Config.Replicas, 3)
	}
	r.ends(r.submit(r.index()), protocol.StateSucceeded)

	second := fleet.Options{Home: home.Home{Dir: testenv.Dir(t)}, Config: r.config, Log: zerolog.Nop(), Profile: protocol.ProfileObserver}
	_, err := fleet.Start(t.Context(), second)
	wantError(t, err, failure.Refused, "another coordinator")
	r.ends(r.submit(r.index()), protocol.StateSucceeded)

	testenv.Must(t, r.Close())
	successor, err := fleet.Start(t.Context(), second)
	testenv.Must(t, err)
	testenv.Must(t, successor.Close())
}

func TestAWorkerCannotHaveTheServerWriteAJobForIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	conn, object := r.dial("w", r.config.NATS.Listen), "$O."+protocol.ReturnBucket+".M.x"
	job := protocol.Job{ID: "forged", Run: 1, Kind: protocol.KindIndex, Profile: protocol.ProfileObserver, Repo: protocol.Repo{ID: "r", Host: "h"}, Spec: protocol.Spec{Index: &protocol.IndexSpec{}}}
	_, err := bus.Store(t.Context(), conn, object, map[string]protocol.Job{"job": job})
	testenv.Must(t, err)
	// The answer to the first get goes to the backlog. The second one's shows that the first is done.
	get := "$JS.API.DIRECT.GET.OBJ_" + protocol.ReturnBucket + "." + object
	testenv.Must(t, conn.PublishRequest(get, protocol.BacklogPrefix+"r.forged", nil))
	_, err = conn.Request(get, nil, testenv.Patience)
	testenv.Must(t, err)
	r.restart()
	_, err = r.Job(t.Context(), job.ID)
	wantError(t, err, failure.NotFound, job.ID)
}

func TestAWorkerWhoseCredentialsAreRevokedExits(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	opts := worker.Options{Home: home.Home{Dir: testenv.Dir(t)}, Config: configs.Default(), Conn: r.dial("w", r.config.NATS.Listen), Log: zerolog.Nop()}
	ended := make(chan error)
	go func() { ended <- worker.Run(t.Context(), opts) }()
	testenv.Must(t, broker.Revoke(r.home, "w"))
	r.restart()
	wantError(t, testenv.Receive(t, ended, "the worker to exit"), failure.Refused, "revoked")
}
