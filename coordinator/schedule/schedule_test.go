package schedule_test

import (
	"testing"
	"time"

	"github.com/rs/zerolog"

	"mars/cmd/mars/app/fleet"
	"mars/configs"
	"mars/configs/roles"
	"mars/coordinator/schedule"
	"mars/internal/home"
	"mars/internal/repo"
	"mars/internal/testenv"
	"mars/protocol"
)

func TestSchedulesFireOnceAndNeverOverlap(t *testing.T) {
	ctx, cfg := t.Context(), configs.Default()
	cfg.Worker.Concurrency = "0" // jobs stay unfinished until they are cancelled
	f, err := fleet.Start(ctx, fleet.Options{Home: home.Home{Dir: testenv.Dir(t)}, Config: cfg, Log: zerolog.Nop(), Profile: protocol.ProfileObserver})
	testenv.Must(t, err)
	defer f.Close()
	ledger := f.Queue.Databases.Ledger
	const hourly = "roles: {reviewer: {schedule: hourly}}"
	for _, r := range []struct {
		manifest  string
		schedules bool
	}{{hourly, true}, {hourly, false}, {"broken: [", true}} {
		root := testenv.Repo(t, map[string]string{roles.ManifestPath: r.manifest})
		testenv.Must(t, ledger.SaveRepo(ctx, protocol.RepoInfo{ID: repo.ID(root), Root: root, Registered: true, Schedules: r.schedules}))
	}
	start := time.Now().UTC().Truncate(time.Hour).Add(48 * time.Hour)
	at := func(minutes int) time.Time { return start.Add(time.Duration(minutes) * time.Minute) }
	s := schedule.NewScheduler(f, ledger, zerolog.Nop(), at(1))
	expect := func(why string, now, count, slot int) protocol.JobInfo {
		t.Helper()
		s.Pass(ctx, at(now))
		jobs, err := ledger.Jobs(ctx, protocol.JobFilter{})
		testenv.Must(t, err)
		if len(jobs) != count || count > 0 && jobs[0].Key != "schedule/reviewer/"+at(slot).Format(time.RFC3339) {
			t.Fatalf("%s: got %+v", why, jobs)
		}
		return append(jobs, protocol.JobInfo{})[0]
	}
	finish := func(job protocol.JobInfo) {
		_, err := f.Cancel(ctx, job.ID)
		testenv.Must(t, err)
		_, err = f.Wait(ctx, job.ID)
		testenv.Must(t, err)
	}

	expect("before its time", 59, 0, 0)
	first := expect("on time, and only where schedules are on", 60, 1, 60)
	expect("while the last job is unfinished", 120, 1, 60)
	finish(first)
	s = schedule.NewScheduler(f, ledger, zerolog.Nop(), at(59))
	expect("the same time again, after a restart", 61, 1, 60)
	s = schedule.NewScheduler(f, ledger, zerolog.Nop(), at(310))
	expect("after hours with no server", 310, 2, 300)
}
