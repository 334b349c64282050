package schedule

import (
	"context"
	"time"
)

var NewScheduler = newScheduler

func (s *scheduler) Pass(ctx context.Context, now time.Time) { s.pass(ctx, now) }
