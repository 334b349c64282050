package publish

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"mars/coordinator/forge"
	"mars/internal/git"
	"mars/internal/lazy"
	"mars/protocol"
)

const (
	mostFindings = 30
	findingBytes = 600
)

// Review posts what a reviewer's job found between the commits base and job.Commit, unless a post with this key is there.
// A finding on a line that the change adds becomes a line comment. The others go in the summary,
// because the forges refuse comments outside the diff.
func (t Target) Review(ctx context.Context, pull forge.Ref, key, base string, job protocol.JobInfo) error {
	thread, err := t.Repo.Thread(ctx, pull)
	if err != nil || thread.Posted[key] {
		return err
	}
	said := ReportOf(job).Disposition
	review := forge.Review{Head: job.Commit}
	body := fmt.Sprintf("mars reviewed %s: **%s**", job.Commit, strings.ReplaceAll(string(job.Outcome), "_", " "))
	if said.Reason != "" {
		body += "\n\n" + forge.Quote(said.Reason, summaryBytes)
	}
	oldPaths, err := t.oldPaths(ctx, base, job.Commit)
	if err != nil {
		return err
	}
	for i, finding := range said.Findings[:min(len(said.Findings), mostFindings)] {
		oldPath, onAddedLine := oldPaths[finding.Path]
		if onAddedLine {
			if onAddedLine, err = t.addsLine(ctx, base, job.Commit, oldPath, finding); err != nil {
				return err
			}
		}
		if !onAddedLine {
			body += "\n\n" + forge.Quote(finding.String(), findingBytes)
			continue
		}
		text := forge.Mark(forge.Quote(finding.Text, summaryBytes), fmt.Sprintf("%s/%d", key, i))
		review.Lines = append(review.Lines, forge.LineComment{Path: finding.Path, OldPath: oldPath, Line: finding.Line, Body: text})
	}
	if rest := len(said.Findings) - mostFindings; rest > 0 {
		body += fmt.Sprintf("\n\n`mars jobs show %s` lists %d more findings.", job.ID, rest)
	}
	review.Body = forge.Mark(body+"\n\n"+Cost(job.Counters), key)
	return t.Repo.Review(ctx, pull, review)
}

// oldPaths maps each file that a change adds, edits or renames to its path before the change.
func (t Target) oldPaths(ctx context.Context, base, head string) (map[string]string, error) {
	out, err := git.Output(ctx, t.Root, "diff-tree", "-r", "-z", "--name-status", "--find-renames", "--diff-filter=AMR", base, head)
	paths := map[string]string{}
	for fields := splitAtNUL(out); len(fields) >= 2; fields = fields[2:] {
		old := fields[1]
		if fields[0][0] == 'R' {
			fields = fields[1:]
		}
		paths[fields[1]] = old
	}
	return paths, err
}

var hunkHeader = lazy.Regexp(`(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@`)

func (t Target) addsLine(ctx context.Context, base, head, oldPath string, finding protocol.Finding) (bool, error) {
	patch, err := git.Text(ctx, t.Root, "--literal-pathspecs", "diff-tree", "-r", "--patch", "--unified=0", "--find-renames",
		"--no-ext-diff", "--no-textconv", base, head, "--", oldPath, finding.Path)
	for _, hunk := range hunkHeader().FindAllStringSubmatch(patch, -1) {
		first, _ := strconv.Atoi(hunk[1]) // digits, by the pattern
		count := 1
		if hunk[2] != "" {
			count, _ = strconv.Atoi(hunk[2])
		}
		if first <= finding.Line && finding.Line < first+count {
			return true, nil
		}
	}
	return false, err
}
