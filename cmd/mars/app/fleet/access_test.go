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
	creds, err := broker.Issue(r.home, "w", broker.Grant{})
	testenv.Must(t, err)
	dial := func(creds *bus.Credentials) error {
		conn, err := bus.Dial(bus.Target{URL: r.BrokerURL}, creds, zerolog.Nop())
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

func TestWorkerCredentialsReachNeitherTheQueueNorOtherWorkers(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	other, conn := r.handWorker("other").self.ID, r.dial("w", r.config.NATS.Listen)
	denied := make(chan error, 1)
	conn.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { denied <- err })
	theirs := protocol.ReturnBucket(other)
	for _, subject := range []string{
		protocol.BacklogPrefix + "repo.job", protocol.JobPrefix + "role.host.any." + conn.ID, protocol.CancelPrefix + other,
		"$JS.API.STREAM.PURGE." + protocol.BacklogStream, "$JS.API.STREAM.MSG.GET." + protocol.JobStream,
		"$JS.API.CONSUMER.CREATE." + protocol.JobStream + ".mine", "$KV." + protocol.LeaderBucket + ".coordinator",

		protocol.HeartbeatSubject + "." + other, protocol.FarewellPrefix + other, protocol.ResultPrefix + other,
		"$JS.API.CONSUMER.MSG.NEXT." + protocol.JobStream + "." + other, "$JS.ACK." + protocol.JobStream + "." + other + ".1.1.1.1.1",
		"$O." + theirs + ".C.x", "$JS.API.STREAM.INFO.OBJ_" + theirs, "$JS.API.DIRECT.GET.OBJ_" + theirs + ".x",
		"$O." + protocol.ReturnBucket("local") + ".C.x",
	} {
		testenv.Must(t, conn.Publish(subject, nil))
		contains(t, testenv.Receive(t, denied, "a refusal of "+subject).Error(), subject)
	}
	for _, subject := range []string{">", protocol.JobPrefix + ">", protocol.RequestPrefix + ">", protocol.CancelPrefix + other} {
		_, err := conn.SubscribeSync(subject)
		testenv.Must(t, err)
		contains(t, testenv.Receive(t, denied, "a refusal of "+subject).Error(), subject)
	}
	_, err := bus.AskUntilAnswered[protocol.Orders](t.Context(), conn, protocol.HeartbeatSubject, protocol.Heartbeat{Worker: protocol.Worker{ID: other}})
	contains(t, err.Error(), "cannot be this worker's id")
}

func TestAWorkerSeesNothingOfAnotherWorkersJob(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	w, curious := r.handWorker("w"), r.dial("curious", r.config.NATS.Listen)
	overheard, err := curious.SubscribeSync("_INBOX.>")
	testenv.Must(t, err)
	testenv.Must(t, curious.Flush())
	r.submit(r.role("x"))
	a := w.pull()
	source, err := bus.AskUntilAnswered[protocol.Source](t.Context(), w.conn, protocol.SourceSubject, protocol.SourceRequest{Lease: a.Lease()})
	testenv.Must(t, err)
	read := func(conn *bus.Conn, lease protocol.Lease, file string) (protocol.Chunk, error) {
		return bus.AskUntilAnswered[protocol.Chunk](t.Context(), conn, protocol.ReadSubject, protocol.ReadRequest{Lease: lease, File: file})
	}
	chunk, err := read(w.conn, a.Lease(), source.Archive)
	testenv.Must(t, err)
	contains(t, string(chunk.Data), a.Job.Commit)
	_, err = read(w.conn, a.Lease(), "../../../secrets/nats-operator")
	contains(t, err.Error(), "escapes")

	testenv.Must(t, curious.Flush())
	pending, _, _ := overheard.Pending()
	equal(t, "messages overheard", pending, 0)
	_, err = read(curious, protocol.Lease{Job: a.Job.ID, Token: "guess"}, source.Archive)
	contains(t, err.Error(), "lease is lost")
}

func TestCredentialsLimitTheKindsAndProfileThatAWorkerTakes(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	creds, err := broker.Issue(r.home, "w", broker.Grant{Kinds: []protocol.Kind{protocol.KindRole}, Profile: protocol.ProfileObserver})
	testenv.Must(t, err)
	w := r.handWorkerOn(r.dialWith(creds, r.config.NATS.Listen))
	contains(t, r.submit(r.index()).Waiting, "no worker takes index jobs")
	contains(t, r.submit(r.role("edits")).Waiting, "no worker takes role jobs under the execution profile isolated")
	observing := r.role("reads")
	observing.Profile = protocol.ProfileObserver
	job := r.submit(observing)
	equal(t, "the job that the worker gets", w.pull().Job.ID, job.ID)
}

func TestAWorkerOfAnotherWireVersionIsRefusedByName(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	creds, err := broker.Issue(r.home, "w", broker.Grant{})
	testenv.Must(t, err)
	// This is how the first release connects and sends its heartbeat.
	conn, err := nats.Connect(r.BrokerURL, nats.Name("mars"), nats.UserInfo(creds.Name, creds.Password), nats.CustomInboxPrefix("_INBOX_w"))
	testenv.Must(t, err)
	defer conn.Close()
	msg, err := conn.Request(protocol.HeartbeatSubject, []byte(`{"v":1,"body":{"worker":{"id":"build7-old","slots":[1]}}}`), testenv.Patience)
	testenv.Must(t, err)
	reply, err := protocol.Decode[protocol.Reply[protocol.Orders]](msg.Data)
	testenv.Must(t, err)
	equal(t, "refused", reply.Refused, true)
	contains(t, reply.Error, `"build7-old": it speaks wire version 1`)
	status, _ := r.Status(t.Context())
	equal(t, "workers", len(status.Workers), 0)
}

func TestListeningBeyondLoopbackNeedsTLS(t *testing.T) {
	t.Parallel()
	h := home.Home{Dir: testenv.Dir(t)}
	opts := broker.Options{Home: h, StoreDir: h.Path("nats"), Listen: "0.0.0.0:0", Log: zerolog.Nop()}
	_, err := broker.Start(opts)
	wantError(t, err, failure.Refused, "mars creds issue")

	creds, err := broker.Issue(h, "w", broker.Grant{})
	testenv.Must(t, err)
	server, err := broker.Start(opts)
	testenv.Must(t, err)
	defer server.Close()
	own, err := server.Dial()
	testenv.Must(t, err)
	own.Close()
	conn, err := bus.Dial(bus.Target{URL: server.URL()}, creds, zerolog.Nop())
	testenv.Must(t, err)
	defer conn.Close()
	equal(t, "TLS", conn.TLSRequired(), true)

	stranger, err := broker.Issue(home.Home{Dir: testenv.Dir(t)}, "w", broker.Grant{})
	testenv.Must(t, err)
	creds.CA = stranger.CA
	_, err = bus.Dial(bus.Target{URL: server.URL()}, creds, zerolog.Nop())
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
	for stream := range r.Queue.Conn.JS.ListStreams(t.Context()).Info() {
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

func TestAWorkerCannotHaveTheServerWriteOverAJobForIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	job := r.submit(r.role("x"))
	conn, record := r.dial("w", r.config.NATS.Listen), protocol.BacklogPrefix+job.RepoID+"."+job.ID
	// The answers to the first two requests are addressed to the job's record. The last one's shows that they are done.
	testenv.Must(t, conn.PublishRequest(protocol.TracePrefix+conn.ID, record, []byte("{}")))
	testenv.Must(t, conn.PublishRequest(protocol.NoRetrySubject+"."+conn.ID, record, []byte("{}")))
	_, err := conn.Request(protocol.TracePrefix+conn.ID, []byte("{}"), testenv.Patience)
	testenv.Must(t, err)
	r.restart()
	equal(t, "the job's state", r.job(job.ID).State, protocol.StateQueued)
}

func TestRevokingCredentialsEndsTheirConnection(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	silent := r.dial("silent", r.config.NATS.Listen)
	testenv.Must(t, broker.Revoke(r.home, "silent"))
	_, err := broker.Issue(r.home, "silent", broker.Grant{}) // new credentials of the same name do not save the old
	testenv.Must(t, err)
	testenv.Until(t, "the connection ends", silent.IsClosed)

	joined, ended := make(chan protocol.Worker, 1), make(chan error)
	opts := worker.Options{
		Home: home.Home{Dir: testenv.Dir(t)}, Config: configs.Default(), Conn: r.dial("w", r.config.NATS.Listen), Log: zerolog.Nop(),
		Joined: func(self protocol.Worker) { joined <- self },
	}
	go func() { ended <- worker.Run(t.Context(), opts) }()
	testenv.Receive(t, joined, "the worker to join")
	testenv.Must(t, broker.Revoke(r.home, "w"))
	wantError(t, testenv.Receive(t, ended, "the worker to exit"), failure.Refused, "revoked")
}
