package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"mars/indexer/cross"
	"mars/indexer/impact"
	"mars/internal/failure"
)

func init() { addCommand(newImpact) }

func newImpact(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "impact [PATH...]", Short: "List the tests, files and docs that a change affects",
		Long: "List the tests, files and docs that a change affects. With no argument, the change is the uncommitted one.\n" +
			"It exits 1 if a path is neither in the tree nor in its last commit.",
		Example: "  mars impact\n  mars impact --base main\n  mars impact --all context.go\n  git show | mars impact --diff -",
	}
	var args struct {
		Paths   []string `json:"paths,omitempty"`
		BaseRef string   `json:"base_ref,omitempty"`
		Diff    string   `json:"diff,omitempty"`
		Limit   int      `json:"limit,omitempty"`

		ChangedRepo string `json:"changed_repo,omitempty"`
	}
	q, flags := a.question(cmd), cmd.Flags()
	q.aboutChange = true
	flags.StringVar(&args.ChangedRepo, "changed-repo", "", "of several repos, the `name` of the one with the change (default: the current one)")
	flags.StringVar(&args.BaseRef, "base", "", "take everything since the tree branched off this `ref`")
	flags.IntVar(&args.Limit, "limit", 0, "the most entries in each list (default 50, of which the text shows 20)")
	diff := flags.String("diff", "", "take a unified diff from this `file`, or - for standard input")
	cmd.RunE = func(_ *cobra.Command, paths []string) (err error) {
		if flags.Changed("base") && args.BaseRef == "" {
			return failure.New(failure.Usage, "--base is empty").Try("give a branch or a commit")
		}
		if args.ChangedRepo != "" && !q.repos.several() {
			return failure.New(failure.Usage, "--changed-repo needs --all, or --repo more than once")
		}
		if args.Diff, err = readDiff(*diff, a.stdin); err != nil {
			return err
		}
		answer, err := q.ask("code_impact", func() any {
			for _, name := range paths {
				args.Paths = append(args.Paths, q.path(name))
			}
			return args
		})
		if across, ok := answer.(cross.Impact); ok {
			answer = across.Result
		}
		if result, _ := answer.(impact.Result); err == nil && len(result.UnknownPaths) > 0 {
			return exitCode(1) // else a script would take a typing mistake for a change that affects nothing
		}
		return err
	}
	return cmd
}

func readDiff(file string, stdin io.Reader) (string, error) {
	var text []byte
	var err error
	switch file {
	case "":
		return "", nil
	case "-":
		text, err = io.ReadAll(stdin)
	default:
		text, err = os.ReadFile(file)
	}
	if err != nil {
		return "", fmt.Errorf("--diff: %w", err)
	}
	if len(text) == 0 {
		return "", failure.New(failure.Usage, "--diff is empty")
	}
	return string(text), nil
}
