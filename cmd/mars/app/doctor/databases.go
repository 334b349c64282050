package doctor

import (
	"context"

	"mars/coordinator/store"
	"mars/internal/failure"
)

// databases reads every database of the home, and names those that are damaged.
func (in Installation) databases(ctx context.Context) (checks []Check) {
	sound, problems := store.CheckHome(ctx, in.Home)
	for _, err := range problems {
		checks = append(checks, fault("databases", Fail, err)...)
	}
	switch {
	case ctx.Err() != nil:
		return append(checks, fault("databases", Warn, failure.New(failure.Busy, "there was time to read only %d", sound).
			Try("`mars backup DIR` reads them all"))...)
	case checks == nil:
		return finding("databases", OK, "sound: %d", sound)
	}
	return checks
}
