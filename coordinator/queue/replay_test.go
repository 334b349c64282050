package queue

import (
	"context"
	"slices"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"mars/coordinator/broker"
	"mars/internal/bus"
	"mars/internal/home"
	"mars/internal/testenv"
)

// leakyStream gives consumers that deliver only the messages on one subject, and so leave others out as in a cluster.
type leakyStream struct{ jetstream.Stream }

func (s leakyStream) OrderedConsumer(ctx context.Context, config jetstream.OrderedConsumerConfig) (jetstream.Consumer, error) {
	config.FilterSubjects = []string{"test.seen"}
	return s.Stream.OrderedConsumer(ctx, config)
}

func TestReplayFindsTheMessagesThatAConsumerLeavesOut(t *testing.T) {
	h, ctx := home.Home{Dir: testenv.Dir(t)}, t.Context()
	server, err := broker.Start(broker.Options{Home: h, StoreDir: h.Path("nats"), Disposable: true, Log: zerolog.Nop()})
	testenv.Must(t, err)
	defer server.Close()
	conn, err := server.Dial()
	testenv.Must(t, err)
	defer conn.Close()
	stream, err := conn.JS.CreateStream(ctx, jetstream.StreamConfig{Name: "TEST", Subjects: []string{"test.*"}})
	testenv.Must(t, err)
	for i, subject := range []string{"test.lost", "test.seen", "test.lost", "test.lost", "test.seen", "test.lost"} {
		_, err := bus.Store(ctx, conn, subject, i+1)
		testenv.Must(t, err)
	}
	testenv.Must(t, stream.DeleteMsg(ctx, 4))

	var got []int
	testenv.Must(t, replay(ctx, &core{}, newDeleter(leakyStream{stream}), func(s stored[int]) error {
		got = append(got, s.body)
		return nil
	}))
	if want := []int{1, 2, 3, 5, 6}; !slices.Equal(got, want) {
		t.Errorf("replayed %v, want %v", got, want)
	}
}
