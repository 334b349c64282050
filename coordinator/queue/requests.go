package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"

	"mars/internal/bus"
	"mars/internal/plain"
	"mars/protocol"
)

// answerWorkers serves the workers' requests, each in its own goroutine so that none delays a heartbeat.
func (q *Queue) answerWorkers() error {
	sub, err := q.Conn.Subscribe(protocol.RequestPrefix+">", func(msg *nats.Msg) { q.tasks.Go(func() { q.route(msg) }) })
	if err != nil {
		return err
	}
	context.AfterFunc(q.ctx, func() { _ = sub.Unsubscribe() }) // fails only if the connection is gone
	return q.Conn.Flush()
}

func (q *Queue) route(msg *nats.Msg) {
	sender := protocol.Sender(msg.Subject)
	switch strings.TrimSuffix(msg.Subject, "."+sender) {
	case protocol.HeartbeatSubject:
		answer(q.core, msg, func(beat protocol.Heartbeat) (protocol.Orders, error) {
			if beat.Worker.ID != sender || !protocol.IsToken(sender) {
				return protocol.Orders{}, &bus.Refusal{Reason: fmt.Sprintf("%q cannot be this worker's id", beat.Worker.ID)}
			}
			return q.roster.heartbeat(beat)
		})
	case protocol.SourceSubject:
		answer(q.core, msg, q.files.source)
	case protocol.ResumeSubject:
		answer(q.core, msg, q.files.resume)
	case protocol.ReadSubject:
		answer(q.core, msg, q.files.read)
	case protocol.NoRetrySubject:
		answer(q.core, msg, q.leases.forbidRetry)
	case protocol.UsersSubject:
		answer(q.core, msg, q.outsideUsers)
	default: // most likely a worker of another wire version, which answer then says
		answer(q.core, msg, func(json.RawMessage) (json.RawMessage, error) {
			return nil, &bus.Refusal{Reason: "there is no such request"}
		})
	}
}

func answer[Question, Answer any](c *core, msg *nats.Msg, handle func(Question) (Answer, error)) {
	var reply Answer
	question, err := protocol.Decode[Question](msg.Data)
	if err != nil {
		err = &bus.Refusal{Reason: whyUnreadable(msg.Data, err)}
		c.Log.Warn().Msg(err.Error())
	} else {
		reply, err = handle(question)
	}
	if err := bus.Respond(msg, reply, err); err != nil {
		c.Log.Debug().Err(err).Msg("could not answer a worker")
	}
}

// whyUnreadable words the refusal of a request. Every wire version names the worker in the same place.
func whyUnreadable(data []byte, err error) string {
	var request struct {
		Body struct{ Worker struct{ ID string } }
	}
	_ = json.Unmarshal(data, &request) // without a name, the message is still of use
	name, _ := plain.Cut(request.Body.Worker.ID, 128)
	if other, ok := errors.AsType[*protocol.VersionError](err); ok {
		return fmt.Sprintf("refused worker %q: it speaks wire version %d, and the coordinator version %d", name, other.Got, protocol.Version)
	}
	return fmt.Sprintf("refused worker %q: %v", name, err)
}
