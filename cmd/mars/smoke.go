package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mars/configs"
	"mars/configs/roles"
	"mars/eval/smoke"
	"mars/internal/failure"
	"mars/internal/repo"
	"mars/internal/tree"
	"mars/protocol"
	"mars/worker/jobs/verify"
	"mars/worker/setup"
)

func init() {
	addCommand(func(a *app) *cobra.Command {
		return group("validation", "Try the roles on throwaway repos", newSmoke(a))
	})
}

type smokeCommand struct {
	*app
	runner                           smoke.Runner
	filter                           smoke.Filter
	timeout                          time.Duration
	report                           string
	history                          int
	historyRepo                      *string
	fixtureOnly, cleanupOnly, served bool
}

func newSmoke(a *app) *cobra.Command {
	s := &smokeCommand{app: a}
	cmd := &cobra.Command{
		Use: "agent-smoke", Short: "Run the built-in roles on small cases, and judge the outcomes", Args: cobra.NoArgs,
		Example: "  mars validation agent-smoke --fixture-only\n  mars validation agent-smoke --suite default --compare --report smoke.md",
	}
	flags := cmd.Flags()
	flags.StringVar(&s.filter.Suite, "suite", smoke.Suites[0], "the `suite`: "+strings.Join(smoke.Suites, ", "))
	flags.StringSliceVar(&s.filter.Names, "case", nil, "only these `cases`, from any suite unless --suite is given")
	flags.StringSliceVar(&s.filter.Roles, "role", nil, "only the cases of these `roles`")
	flags.StringSliceVar(&s.filter.ProjectTypes, "project-type", nil, "only the cases of these project `types`")
	flags.IntVar(&s.history, "history", 0, "instead take this `number` of cases from the repo's latest commits")
	s.historyRepo = repoFlag(cmd)
	flags.StringVar(&s.runner.Spec.Agent, "agent", "", "run the roles with the agent program of this `name`")
	flags.IntVar(&s.runner.Parallel, "parallel", 1, "the `number` of cases at once")
	flags.IntVar(&s.runner.Spec.MaxTurns, "max-turns", 32, "the most `turns` for a case")
	flags.DurationVar(&s.timeout, "timeout", 10*time.Minute, "the most `time` for a case")
	flags.BoolVar(&s.fixtureOnly, "fixture-only", false, "call no model: test that each case fails untouched and passes when solved")
	flags.BoolVar(&s.cleanupOnly, "cleanup-only", false, "remove the kept runs, and do nothing else")
	flags.BoolVar(&s.runner.KeepRuns, "keep-runs", false, "keep the runs that passed too")
	flags.BoolVar(&s.runner.DiscardFailed, "discard-failed", false, "remove the runs that failed too")
	flags.StringVar(&s.runner.Root, "root", "", "make the runs in this `folder` (default: smoke in the mars home)")
	flags.BoolVar(&s.runner.Compare, "compare", false, "run each case with the graph and without it")
	flags.BoolVar(&s.served, "fleet", false, "run the jobs on the running server's workers")
	flags.StringVar(&s.report, "report", "", "also write the report to this `file`: JUnit XML for .xml, else Markdown")
	modelEndpointFlag(cmd)
	codeIntelFlag(cmd)
	profileFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("fixture-only", "cleanup-only", "compare")
	cmd.MarkFlagsMutuallyExclusive("compare", "code-intel")
	for _, other := range []string{"suite", "case", "role", "project-type", "cleanup-only"} {
		cmd.MarkFlagsMutuallyExclusive("history", other)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if (flags.Changed("history") || flags.Changed("repo")) && (s.history < 1 || s.history > 1000) {
			return failure.New(failure.Usage, "--history must be from 1 to 1000, and --repo needs it")
		}
		if len(s.filter.Names) > 0 && !flags.Changed("suite") {
			s.filter.Suite = ""
		}
		if err := s.prepare(cmd.Context()); err != nil {
			return err
		}
		report, err := s.run(cmd.Context())
		if err != nil {
			return err
		}
		return s.publish(cmd.Context(), report)
	}
	return cmd
}

// prepare checks the flags, before any tokens are spent, and completes the runner.
func (s *smokeCommand) prepare(ctx context.Context) (err error) {
	r := &s.runner
	if r.Parallel < 1 || r.Parallel > 256 || r.Spec.MaxTurns < 1 || s.timeout < time.Millisecond {
		return failure.New(failure.Usage, "--parallel must be from 1 to 256, and --max-turns and --timeout above 0")
	}
	if info, err := os.Stat(s.report); err == nil && info.IsDir() {
		return failure.New(failure.Usage, "--report %s is a folder", s.report)
	}
	if s.cfg.Source("execution.profile") == configs.SourceDefault {
		s.cfg.Execution.Profile = protocol.ProfileIsolated
	}
	if r.Profile, err = s.profile(); err != nil {
		return err
	}
	if r.Compare && r.Profile == protocol.ProfileHost {
		return failure.New(failure.Usage, "--compare needs the sandbox, or a shell could reach the graph").Try("use --execution-profile isolated")
	}
	if r.Root, err = repo.RealPath(cmp.Or(r.Root, s.home.Path("smoke"))); err != nil {
		return err
	}
	s.cfg.Worker.Concurrency = strconv.Itoa(r.Parallel)
	s.cfg.Agent.Timeout = max(s.cfg.Agent.Timeout, s.timeout)
	r.Home, r.Config, r.Spec.TimeoutMS, r.Spec.CodeIntel = s.home, s.cfg, s.timeout.Milliseconds(), s.askedCodeIntel()
	r.OnResult = func(result smoke.Result) {
		s.notef("%s", strings.TrimSpace(fmt.Sprintf("%s: %s %s", result.Name(), result.Status, result.FailureClass)))
	}
	r.Service, err = s.service(ctx)
	return cmp.Or(s.refuseEndpointWithFleet(s.served), err)
}

func (s *smokeCommand) run(ctx context.Context) (report smoke.Report, err error) {
	suite := cmp.Or(s.filter.Suite, "custom")
	if s.cleanupOnly {
		report = smoke.NewReport(suite, smoke.CleanupOnly, nil)
		report.Cleaned, err = s.runner.Cleanup(ctx)
		return report, err
	}
	cases, err := smoke.Cases()
	if err == nil && s.history > 0 {
		suite = smoke.HistorySuite
		cases, err = s.pastCases(ctx)
	} else if err == nil {
		cases, err = smoke.Select(cases, s.filter)
	}
	kind := smoke.FixtureOnly
	if err == nil && !s.fixtureOnly {
		kind, err = s.connect(ctx, cases)
	}
	if err != nil {
		return report, err
	}
	results, err := s.runner.Run(ctx, cases)
	report = smoke.NewReport(suite, kind, results)
	if !s.fixtureOnly && !s.served {
		report.Model = cmp.Or(report.Model, s.cfg.Model.Name) // the endpoint never named itself
	}
	return report, err
}

// pastCases takes the cases from the repo's history, and gives their runs the repo's settings.
func (s *smokeCommand) pastCases(ctx context.Context) ([]smoke.Case, error) {
	if s.runner.Profile == protocol.ProfileObserver {
		return nil, failure.New(failure.Usage, "--history runs the repo's tests, which the observer profile does not allow")
	}
	r, err := s.repo(ctx, *s.historyRepo)
	if err != nil {
		return nil, err
	}
	site := setup.Site{Home: s.home, Config: s.cfg, Repo: protocol.Repo{ID: r.ID, Root: r.Root}, Profile: s.runner.Profile}
	if s.served && site.Settings().Setup != "" {
		return nil, failure.New(failure.Usage, "the server's workers would not run this repo's set-up for its throwaway copies").
			Try("leave out --fleet")
	}
	if !s.served && !s.fixtureOnly { // testing the commits takes long
		engineer := protocol.RoleSpec{Name: roles.Engineer, Agent: s.runner.Spec.Agent}
		if err := s.checkRole(ctx, tree.Tree{Root: r.Root}, engineer, false); err != nil {
			return nil, err
		}
	}
	s.notef("Looking for commits whose tests fail without their other changes.")
	cases, err := smoke.History(ctx, verify.Verifier{Site: site}, s.history, func(commit, why string) {
		s.notef("passed over %.10s: %s", commit, why)
	})
	if err == nil && len(cases) < s.history {
		s.notef("Suitable commits: %d of the %d asked for.", len(cases), s.history)
	}
	s.cfg.Repos = append(s.cfg.Repos, s.runner.SettingsFor(cases)...)
	return cases, err
}

// connect gives the runner its fleet, and says where the model comes from.
func (s *smokeCommand) connect(ctx context.Context, cases []smoke.Case) (kind smoke.Evidence, err error) {
	builtin, err := roles.Builtin()
	for i := 0; i < len(cases) && err == nil && !s.served; i++ {
		_, _, err = s.cfg.RoleModel(builtin.Roles[cases[i].Role].Model, s.runner.Spec.Agent)
	}
	if err == nil {
		s.runner.Fleet, err = s.fleet(ctx, s.served)
	}
	if s.cfg.Source("model.endpoint") == configs.SourceFlag {
		return smoke.EndpointOverride, err
	}
	return smoke.ConfiguredModel, err
}

// publish prints the report even if it cannot be kept, since it took long to make.
func (s *smokeCommand) publish(ctx context.Context, report smoke.Report) error {
	keepErr := errors.Join(s.writeReport(report), s.storeReport(ctx, report))
	if err := s.print(report, func(w io.Writer) { writeSmoke(w, report) }); err != nil {
		return err
	}
	if keepErr != nil {
		s.notef("mars: keep the report: %v", keepErr)
	}
	if keepErr != nil || report.Failed > 0 {
		return exitCode(1)
	}
	return nil
}

func (s *smokeCommand) writeReport(report smoke.Report) (err error) {
	if s.report == "" {
		return nil
	}
	text := report.Markdown()
	if strings.EqualFold(filepath.Ext(s.report), ".xml") {
		if text, err = report.JUnit(); err != nil {
			return err
		}
	}
	return errors.Join(os.MkdirAll(filepath.Dir(s.report), 0o755), os.WriteFile(s.report, text, 0o644))
}

func (s *smokeCommand) storeReport(ctx context.Context, report smoke.Report) error {
	body, err := json.Marshal(report)
	if err != nil || s.cleanupOnly {
		return err
	}
	return s.runner.Service.AddReport(ctx, protocol.EvalReport{
		Kind: protocol.ReportSmoke, Title: report.Title(), CreatedAt: time.Now(), Body: body,
	})
}

func writeSmoke(w io.Writer, report smoke.Report) {
	fmt.Fprintln(w, report.Title())
	if report.Evidence == smoke.CleanupOnly {
		return
	}
	for _, t := range report.Tables() {
		fmt.Fprintln(w)
		table(w, t[1:], "", strings.ToUpper(strings.Join(t[0], "\t")), func(row []string) (cells []any) {
			for _, cell := range row {
				cells = append(cells, cell)
			}
			return cells
		})
	}
	fmt.Fprintf(w, "\n%s\n", strings.Join(report.Remarks(), "\n"))
}
