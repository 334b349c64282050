package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"mars/internal/testenv"
)

var (
	codeInPage  = regexp.MustCompile("(?ms)^```.*?^```$")
	pageLink    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	pageHeading = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// readProse returns a page without its code blocks.
func readProse(t *testing.T, path string) string {
	t.Helper()
	page, err := os.ReadFile(path)
	testenv.Must(t, err)
	return codeInPage.ReplaceAllString(string(page), "")
}

// anchors returns the names by which forges link to a page's headings.
func anchors(prose string) (names []string) {
	for _, heading := range pageHeading.FindAllStringSubmatch(prose, -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

func TestTheManualsLinksHold(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("../../docs/*.md")
	testenv.Must(t, err)
	readme := readProse(t, "../../README.md")
	for _, page := range pages {
		if !strings.Contains(readme, "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README does not list %s", page)
		}
	}
	for _, page := range append(pages, "../../README.md", "../../CHANGELOG.md") {
		for _, link := range pageLink.FindAllStringSubmatch(readProse(t, page), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, link[1])
			} else if anchor != "" && !slices.Contains(anchors(readProse(t, target)), anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", page, anchor, target)
			}
		}
	}
}

func TestTheManualListsEveryCommand(t *testing.T) {
	t.Parallel()
	page := readProse(t, "../../docs/commands.md")
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		name := strings.TrimPrefix(cmd.CommandPath(), "mars ")
		if listed := regexp.MustCompile("(?m)^\\|[^|]*`" + name + "[ `]"); !cmd.HasSubCommands() && !listed.MatchString(page) {
			t.Errorf("docs/commands.md has no row for %s", name)
		}
		for _, child := range cmd.Commands() {
			if !child.Hidden {
				check(child)
			}
		}
	}
	check(newRoot(newApp(nil, io.Discard, io.Discard)))
}
