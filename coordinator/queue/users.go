package queue

import (
	"mars/internal/bus"
	"mars/protocol"
)

// outsideUsers answers the worker that holds a job's lease.
func (q *Queue) outsideUsers(req protocol.UsersRequest) (protocol.OutsideUsers, error) {
	job, leased := q.leasedJob(req.Lease)
	switch {
	case !leased:
		return protocol.OutsideUsers{}, errLeaseLost
	case len(req.Symbols) > protocol.MaxUsersSymbols:
		return protocol.OutsideUsers{}, &bus.Refusal{Reason: "the request names too many symbols"}
	}
	return q.FindUsers(q.ctx, job, req.Symbols)
}

func (q *Queue) leasedJob(l protocol.Lease) (protocol.Job, bool) {
	q.table.Lock()
	defer q.table.Unlock()
	if e := q.table.leased(l); e != nil {
		return e.Job, true
	}
	return protocol.Job{}, false
}
