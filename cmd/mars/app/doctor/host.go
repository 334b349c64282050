package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/redis/go-redis/v9"

	"mars/client"
	"mars/coordinator/forge"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/protocol"
	"mars/tools/sandbox"
)

func (in Installation) home(context.Context) []Check {
	info, err := os.Stat(in.Home.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return finding("home", OK, "%s will be made on first use", in.Home.Dir)
	}
	if err == nil {
		err = in.Home.CheckRoom(in.Config.Queue.MinFreeMB)
	}
	if err != nil {
		return fault("home", Fail, err)
	}
	if info.Mode().Perm()&0o077 != 0 {
		return fault("home", Warn, failure.New(failure.Refused, "other users can look into %s", in.Home.Dir).Try("chmod 700 it"))
	}
	return finding("home", OK, "%s", in.Home.Dir)
}

func (Installation) git(ctx context.Context) []Check {
	version, err := git.Version(ctx)
	if err != nil {
		return fault("git", Fail, err)
	}
	return finding("git", OK, "%s", version)
}

func (in Installation) sandbox(context.Context) []Check {
	profile := in.Config.Execution.Profile
	switch err := sandbox.Available(); {
	case in.ProfileErr != nil:
		return fault("sandbox", Fail, in.ProfileErr)
	case err != nil && profile == protocol.ProfileIsolated:
		return fault("sandbox", Fail, err)
	case err != nil:
		return fault("sandbox", Warn, err)
	}
	return finding("sandbox", OK, "bubblewrap works; the execution profile is %s; %s", profile, sandbox.DescribeLimits(in.Config.Sandbox))
}

func (in Installation) server(ctx context.Context) []Check {
	server, err := client.Connect(ctx, in.Home)
	if server == nil && err == nil {
		return finding("server", Info, "`mars serve` is not running; run and start do not need it")
	}
	var status protocol.Status
	if err == nil {
		status, err = server.Status(ctx)
	}
	switch {
	case err != nil:
		return fault("server", Fail, err)
	case len(status.Workers) == 0:
		return fault("server", Warn, failure.New(failure.Busy, "serving, with no worker").Try("start `mars worker`"))
	}
	return finding("server", OK, "serving; workers: %d, queued: %d, running: %d", len(status.Workers), status.Queued, status.Running)
}

func (in Installation) redis(ctx context.Context) []Check {
	options, err := redis.ParseURL(in.Config.Redis.URL)
	if err != nil { // the configuration admits only a valid URL or none
		return finding("redis", Info, "redis.url is not set; metrics come from SQLite")
	}
	options.MaxRetries = -1
	client := redis.NewClient(options)
	defer client.Close()
	if err := client.Ping(ctx).Err(); err != nil {
		return fault("redis", Warn, failure.New(failure.Busy, "%s: %w", options.Addr, err).
			Try("start it, or check redis.url; it is caught up when it is back"))
	}
	return finding("redis", OK, "%s answers", options.Addr)
}

// repoSettings finds entries under repos that would match no job, or fail it.
func (in Installation) repoSettings(context.Context) (checks []Check) {
	for i, entry := range in.Config.Repos {
		for _, path := range append([]string{entry.Path}, entry.Mounts...) {
			if _, err := os.Stat(path); path != "" && err != nil {
				checks = append(checks, fault(fmt.Sprintf("repos[%d]", i), Warn, err)...)
			}
		}
	}
	return checks
}

// forges signs in to each forge. A missing token is only a warning, since a worker's host or a person's shell need not have it.
func (in Installation) forges(ctx context.Context) (checks []Check) {
	for _, server := range forge.NewServers(in.Config.Forges) {
		switch login, err := server.Self(ctx); {
		case err == nil:
			checks = append(checks, finding("forge", OK, "%s: signed in as %s", server.URL, login)...)
		case server.Settings.Token == "" && server.Settings.AppID == "":
			checks = append(checks, fault("forge", Warn, err)...)
		default:
			checks = append(checks, fault("forge", Fail, err)...)
		}
	}
	return checks
}
