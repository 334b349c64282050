package main

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"

	"mars/protocol"
)

// exitFor turns finished jobs into an exit code: 1 if one did not succeed, else 3 if one needs a person. Their reasons
// have been printed with them.
func exitFor(jobs ...protocol.JobInfo) (exit error) {
	for _, job := range jobs {
		if code := job.ExitCode(); code == 1 {
			return exitCode(code)
		} else if code != 0 {
			exit = exitCode(code)
		}
	}
	return exit
}

// writeEvidence prints what lies behind a role job's outcome: the findings, the tests that mars ran, and what was not kept.
func writeEvidence(w io.Writer, result protocol.RoleResult) {
	if d := result.Disposition; d != nil {
		for _, finding := range d.Findings {
			fmt.Fprintln(w, finding)
		}
	}
	if v := result.Verification; v != nil {
		fmt.Fprintln(w, strings.Join(v.Lines(10), "\n"))
	}
	left := make([]string, len(result.LeftOut))
	for i, item := range result.LeftOut {
		left[i] = fmt.Sprintf("%s (%s)", item.Path, item.Reason)
	}
	if len(left) > 0 {
		fmt.Fprintln(w, "Not committed: "+protocol.FirstOf(left, 10))
	}
}

// writeNextSteps says how to go on from a finished role job.
func writeNextSteps(w io.Writer, job protocol.JobInfo) {
	switch {
	case job.Role == "" || !job.State.Final():
	case job.Branch != "":
		base := job.Commit
		if v := roleResult(job).Verification; v != nil {
			base = cmp.Or(v.Base, base)
		}
		fmt.Fprintln(w)
		writeBranchSteps(w, job.Repo, base, job.Branch, job.ID)
	case job.Outcome == protocol.OutcomeNeedsInput:
		fmt.Fprintf(w, "\nAnswer it:  mars jobs continue %s --message TEXT --wait\n", job.ID)
	}
}

// writeBranchSteps prints the commands that read, continue and merge a branch of the repo at root. jobID may be empty.
func writeBranchSteps(w io.Writer, root, base, branch, jobID string) {
	git := "git -C " + shellWord(root)
	fmt.Fprintf(w, "Read it:    %s diff %.12s %s\n", git, base, shellWord(branch))
	if jobID != "" {
		fmt.Fprintf(w, "Go on:      mars jobs continue %s --message TEXT --wait\n", jobID)
	}
	fmt.Fprintf(w, "Merge it:   %s merge %s\n", git, shellWord(branch))
}

func shellWord(word string) string {
	if regexp.MustCompile(`^[\w@%+=:,./-]+$`).MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
