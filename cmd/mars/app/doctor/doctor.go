// Package doctor checks what mars needs of a host, a model endpoint and a repo. A check fails only
// if something that is configured cannot work; what is merely absent is a warning or a note.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"mars/configs"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/internal/repo"
)

// probeTimeout bounds each check that waits for another process.
const probeTimeout = 15 * time.Second

// Status is how a check came out.
type Status string

// The statuses.
const (
	OK   Status = "ok"
	Info Status = "info"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Check is one finding.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remediation,omitempty"`
}

// Report is all findings, with the worst status among them.
type Report struct {
	Status Status  `json:"status"`
	Checks []Check `json:"checks"`
}

// Installation is the home, the settings and the repo to examine.
type Installation struct {
	Home   home.Home
	Config *configs.Config
	Repo   repo.Repo
	// RepoErr and ProfileErr say why there is no repo, and why the execution profile is refused.
	RepoErr, ProfileErr error
}

// Examine runs the checks side by side. It changes nothing in the repo.
func (in Installation) Examine(ctx context.Context) Report {
	probes := []func(context.Context) []Check{
		in.home, in.databases, in.git, in.sandbox, in.server, in.redis, in.forges, in.models, in.agents, in.repoSettings, in.repo,
	}
	if in.RepoErr == nil {
		probes = append(probes, in.roles, in.setUp, in.graph, in.languageServers)
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	found := make([][]Check, len(probes))
	var running sync.WaitGroup
	for i, probe := range probes {
		running.Go(func() { found[i] = probe(ctx) })
	}
	running.Wait()
	report := Report{OK, slices.Concat(found...)}
	for _, worst := range []Status{Warn, Fail} {
		if slices.ContainsFunc(report.Checks, func(c Check) bool { return c.Status == worst }) {
			report.Status = worst
		}
	}
	return report
}

func finding(name string, status Status, format string, args ...any) []Check {
	return []Check{{Name: name, Status: status, Detail: fmt.Sprintf(format, args...)}}
}

func fault(name string, status Status, err error) []Check {
	_, remedy := failure.Describe(err)
	return []Check{{name, status, err.Error(), remedy}}
}
