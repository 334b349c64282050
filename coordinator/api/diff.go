package api

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"strconv"
	"strings"

	"mars/internal/failure"
	"mars/internal/git"
)

const (
	maxPatchBytes = 1 << 20
	// maxListBytes holds the names of some thousands of files.
	maxListBytes = 256 << 10
)

// Diff is the change between the commit that a job started from and the one that it returned.
// Both are empty if it returned none.
type Diff struct {
	Base  string     `json:"base"`
	Head  string     `json:"head"`
	Files []DiffFile `json:"files"`
	Patch string     `json:"patch"`
	// Truncated says that Patch or Files was cut.
	Truncated bool `json:"truncated"`
}

// DiffFile counts the changed lines of one file.
type DiffFile struct {
	Path        string `json:"path"`
	RenamedFrom string `json:"renamed_from,omitempty"`
	Added       int    `json:"added"`
	Removed     int    `json:"removed"`
	Binary      bool   `json:"binary"`
}

func getDiff(req request) (Diff, error) {
	diff := Diff{Files: []DiffFile{}}
	job, err := req.service.Job(req.ctx, req.id)
	if err != nil || job.Head == "" || job.Commit == "" {
		return diff, err
	}
	diff.Base, diff.Head = job.Commit, job.Head
	for _, commit := range []string{diff.Base, diff.Head} {
		if _, err := git.Commit(req.ctx, job.Repo, commit); err != nil {
			return diff, failure.New(failure.NotFound, "the job's commits are no longer in %s: %w", job.Repo, err)
		}
	}
	// The plumbing command takes no notice of the diff settings of the user or the repo.
	compare := func(limit int, end byte, format ...string) (string, bool, error) {
		args := append([]string{"diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv"}, format...)
		return gitUpTo(req.ctx, job.Repo, limit, end, append(args, "--end-of-options", diff.Base, diff.Head, "--")...)
	}
	list, listCut, listErr := compare(maxListBytes, 0, "--numstat", "-z")
	diff.Patch, diff.Truncated, err = compare(maxPatchBytes, '\n', "--patch")
	diff.Truncated = diff.Truncated || listCut
	diff.Files = parseNumstat(list)
	return diff, cmp.Or(listErr, err)
}

// parseNumstat reads `--numstat -z`, where a rename has no path in its record, but two in the next ones.
func parseNumstat(list string) []DiffFile {
	files := []DiffFile{}
	for records := strings.Split(list, "\x00"); len(records) > 1; records = records[1:] {
		fields := strings.SplitN(records[0], "\t", 3)
		if len(fields) < 3 || fields[2] == "" && len(records) < 4 {
			break // the list was cut here
		}
		file := DiffFile{Path: fields[2], Binary: fields[0] == "-"}
		file.Added, _ = strconv.Atoi(fields[0]) // "-" for a binary file
		file.Removed, _ = strconv.Atoi(fields[1])
		if file.Path == "" {
			file.RenamedFrom, file.Path, records = records[1], records[2], records[2:]
		}
		files = append(files, file)
	}
	return files
}

// gitUpTo returns git's output. Past limit bytes it stops git, and cuts after the last whole record.
func gitUpTo(ctx context.Context, dir string, limit int, recordEnd byte, args ...string) (out string, cut bool, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(git.Stream(ctx, dir, nil, writer, args...)) }()
	data, err := io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	if cut = len(data) > limit; cut {
		data = data[:bytes.LastIndexByte(data[:limit], recordEnd)+1]
	}
	return string(data), cut, err
}
