package graphs

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"

	"mars/configs"
	"mars/indexer/lang"
	"mars/indexer/lang/all"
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
	}
	listing, err := scanner.Scan(ctx, nil)
	if err != nil {
		return 0, err
	}
	sum := fnv.New64a()
	for _, file := range listing.Files {
		fmt.Fprintln(sum, file.Path, file.Stamp.Size, file.Stamp.Modified, file.Stamp.Changed)
	}
	return sum.Sum64(), nil
}
