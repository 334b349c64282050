package main

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"mars/configs"
	"mars/internal/failure"
	"mars/protocol"
)

func init() { addSubcommand("jobs", newJobsContinue) }

func newJobsContinue(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "continue ID", Short: "Answer a role job, or send it back to work, on the same branch", Args: cobra.ExactArgs(1),
		Example: "  mars jobs continue m3k9x2ab7qwe4rtz --message 'Use UTC.' --wait",
	}
	message := cmd.Flags().String("message", "", "the `text` that the role reads next")
	_ = cmd.MarkFlagRequired("message") // defined just above
	wait, limits := waitFlag(cmd), addLimitFlags(cmd)
	modelEndpointFlag(cmd)
	profileFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if strings.TrimSpace(*message) == "" {
			return failure.New(failure.Usage, "--message is empty")
		}
		server, err := a.server(ctx)
		if err = cmp.Or(err, a.refuseEndpointWithFleet(server != nil)); err != nil {
			return err
		}
		service, err := a.service(ctx)
		if err != nil {
			return err
		}
		earlier, err := service.Job(ctx, args[0])
		if err != nil {
			return err
		}
		if earlier.Role == "" || !earlier.State.Final() {
			return failure.New(failure.Refused, "only a finished role job can be continued; %s is a %s job, and %s",
				earlier.ID, earlier.Kind, earlier.State)
		}
		spec, err := limits.spec(a)
		if err != nil {
			return err
		}
		spec.Name, spec.Message = earlier.Role, *message
		req := protocol.Request{Kind: protocol.KindRole, Repo: earlier.RepoID, Continues: earlier.ID, Spec: protocol.Spec{Role: &spec}}
		if req.Profile, err = a.askedProfile(); err != nil {
			return err
		}
		if server == nil && a.cfg.Source("execution.profile") == configs.SourceDefault {
			// The job runs in this process, under the earlier one's profile. The host profile still needs its acknowledgement.
			a.cfg.Execution.Profile = cmp.Or(roleResult(earlier).Profile, a.cfg.Execution.Profile)
		}
		return a.submit(ctx, []protocol.Request{req}, *wait)
	}
	return cmd
}

// roleResult is empty for a job that never started, or that is of another kind.
func roleResult(job protocol.JobInfo) (result protocol.RoleResult) {
	if job.Role != "" {
		_ = json.Unmarshal(job.Result, &result)
	}
	return result
}
