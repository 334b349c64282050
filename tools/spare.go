package tools

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// SpareUncommitted marks the checkout's present changes as a person's own. git_commit then leaves
// each of them out, until the caller changes that file or names it. Call it before any tool.
func (s *Session) SpareUncommitted(ctx context.Context) error {
	if !isCheckout(s.Root) {
		return nil
	}
	var status strings.Builder
	if err := s.readGit(ctx, &status, nil, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all",
		"--ignore-submodules=dirty"); err != nil {
		return err
	}
	s.spared = map[string]string{}
	for entry := range strings.SplitSeq(status.String(), "\x00") {
		if len(entry) > 3 { // two letters of status and a space come first
			s.spared[entry[3:]] = s.stamp(entry[3:])
		}
	}
	return nil
}

// stamp changes when a file is written, made or removed.
func (s *Session) stamp(name string) string {
	info, err := s.files.Lstat(name)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Mode())
}

// stillSpared lists the spared paths that the caller has neither changed nor named.
func (s *Session) stillSpared(named []string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.spared)), func(name string) bool {
		return s.stamp(name) != s.spared[name] || slices.Contains(named, name)
	})
}
