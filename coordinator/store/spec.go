package store

import (
	"context"

	"mars/protocol"
)

// JobSpec returns the arguments of a job. They are empty if no run of it is stored yet.
func (d *Databases) JobSpec(ctx context.Context, id string) (protocol.Spec, error) {
	info, err := d.indexed(ctx, id)
	if err != nil {
		return protocol.Spec{}, err
	}
	run, err := d.Finished(ctx, info)
	if run == nil {
		return protocol.Spec{}, err
	}
	return run.Job.Spec, nil
}
