package graphs

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"

	"mars/configs"
	"mars/indexer/lang"
	"mars/indexer/lang/all"
	"mars/indexer/project"
	"mars/indexer/scan"
)

// Fingerprint returns a number that changes whenever a file of the graph is added, removed or
// touched. It opens no graph, so it also serves a host that keeps none.
func Fingerprint(ctx context.Context, settings configs.CodeIntel, root string) (uint64, error) {
	languages := all.Languages()
	scanner := scan.Scanner{
		Root: root, MaxFiles: settings.MaxFiles, MaxFileBytes: settings.MaxFileBytes,
		Wanted: func(path string) bool {
			return slices.ContainsFunc(languages, func(l lang.Language) bool { return l.Match(path) != "" })
		},
		Noted: func(path string) bool { return project.UnreadLanguage(path) != "" },
	}
	listing, err := scanner.Scan(ctx, nil)
	if err != nil {
		return 0, err
	}
	sum := fnv.New64a()
	for _, file := range listing.Files {
		fmt.Fprintln(sum, file.Path, file.Stamp.Size, file.Stamp.Modified, file.Stamp.Changed)
	}
	for _, file := range listing.Unread {
		fmt.Fprintln(sum, file)
	}
	return sum.Sum64(), nil
}

// Unread counts a tree's source files that mars has no reader for, by language. It opens no graph.
func Unread(ctx context.Context, settings configs.CodeIntel, root string) (map[string]int, error) {
	scanner := scan.Scanner{
		Root: root, MaxFiles: settings.MaxFiles,
		Wanted: func(string) bool { return false }, Noted: func(path string) bool { return project.UnreadLanguage(path) != "" },
	}
	listing, err := scanner.Scan(ctx, nil)
	if err != nil {
		return nil, err
	}
	counts := map[string]int{}
	for _, file := range listing.Unread {
		counts[project.UnreadLanguage(file)]++
	}
	return counts, nil
}
