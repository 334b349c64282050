package trial

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"

	"mars/indexer/change"
	"mars/internal/git"
	"mars/tools"
)

// control does what a careful person does with no graph. It lists the tests and
// docs named after the changed files, then every file in which a changed name is
// a whole word, the most matching lines first. Its bytes are the lines that the
// search prints, up to what one tool call may return.
func control(ctx context.Context, root string, paths []string) (answer found, err error) {
	changes, err := changesIn(ctx, root, paths)
	if err != nil || len(changes) == 0 {
		return answer, err
	}
	tree, err := os.OpenRoot(root)
	if err != nil {
		return answer, err
	}
	defer tree.Close()
	matches, printed, err := searchFor(ctx, root, changedNames(tree, changes))
	if err != nil {
		return answer, err
	}
	files, err := tools.ListFiles(ctx, root)
	if err != nil {
		return answer, err
	}
	near := namesakes(files, changes)
	files = slices.DeleteFunc(files, func(file string) bool { return matches[file] == 0 && near[file] == 0 })
	slices.SortStableFunc(files, func(a, b string) int { return cmp.Or(near[b]-near[a], matches[b]-matches[a]) })

	answer.bytes = min(printed, tools.DefaultMaxOutputBytes)
	for _, file := range files {
		if kind := KindOf(file); kind != Other {
			list := answer.Each()[kind]
			*list = append(*list, file)
		}
		if near[file] > 0 {
			answer.bytes += len(file) + 1
		}
	}
	return answer, nil
}

// namesakes scores the tests and docs named after a changed file: 2 in its folder, 1 elsewhere.
func namesakes(files []string, changes []change.File) map[string]int {
	folders := map[string][]string{}
	for _, c := range changes {
		folders[subject(c.Path)] = append(folders[subject(c.Path)], path.Dir(c.Path))
	}
	scores := map[string]int{}
	for _, file := range files {
		if dirs := folders[subject(file)]; dirs != nil && (KindOf(file) == Test || KindOf(file) == Doc) {
			if scores[file] = 1; slices.Contains(dirs, path.Dir(file)) {
				scores[file] = 2
			}
		}
	}
	return scores
}

// searchFor runs git grep, and gives each file's number of matching lines and the size of the output.
func searchFor(ctx context.Context, root string, names []string) (matches map[string]int, printed int, err error) {
	args := []string{"grep", "--null", "--line-number", "--word-regexp", "--fixed-strings", "-I", "--no-color", "--no-column",
		"--no-textconv", "--exclude-standard", "--no-index"}
	if _, err := os.Lstat(root + "/.git"); err == nil {
		args[len(args)-1] = "--untracked"
	}
	for _, name := range names {
		args = append(args, "-e", name)
	}
	output, sink := io.Pipe()
	go func() { _ = sink.CloseWithError(git.Stream(ctx, root, nil, sink, args...)) }()
	defer output.Close()

	matches = map[string]int{}
	for lines := bufio.NewReader(output); err == nil; {
		var line []byte
		line, err = lines.ReadBytes('\n')
		if file, _, ok := bytes.Cut(line, []byte{0}); ok {
			matches[string(file)]++
		}
		printed += len(line)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); errors.Is(err, io.EOF) || ok && exit.ExitCode() == 1 { // 1: no match
		err = nil
	}
	return matches, printed, err
}
