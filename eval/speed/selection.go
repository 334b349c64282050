package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// statementTemplates give a statement that does nothing, by the extension of its file.
var statementTemplates = map[string]string{".go": "_ = %d", ".py": "_ = %d", ".ts": "void %d;"}

// selectTests times the way from an edit to a list of tests, with the graph as it was before the edit.
func (c *corpus) selectTests(ctx context.Context) error {
	const commit = "git init --quiet && git add --all && git -c user.name=bench -c user.email=bench@example.com " +
		"-c gc.auto=0 -c commit.gpgSign=false commit --quiet --no-verify --allow-empty --message 'Before the edit'"
	for _, root := range []string{c.root, c.peerRoot} {
		if root == c.root || c.peer != "" {
			cmd := exec.CommandContext(ctx, "sh", "-c", commit)
			cmd.Dir = root
			if _, err := timed(cmd, ""); err != nil {
				return err
			}
		}
	}
	mars, peer, err := c.inTurns(
		measurement{c.runs, func() (sample, error) {
			if err := c.addStatement(ctx, c.root, c.edited); err != nil {
				return sample{}, err
			}
			return timed(c.marsCommand(ctx, c.home, "test", "--list", "--repo", c.root), "Selected")
		}},
		measurement{c.runs, func() (sample, error) { return c.peerSelects(ctx) }},
	)
	c.table.faster("Listing the tests after an edit to `"+c.edited+"`", mars, peer)
	return err
}

func (c *corpus) peerSelects(ctx context.Context) (sample, error) {
	if err := c.addStatement(ctx, c.peerRoot, c.edited); err != nil {
		return sample{}, err
	}
	sync, err := c.runPeer(ctx, c.peerRoot, "", "sync")
	if err != nil {
		return sample{}, err
	}
	affected, err := c.runPeer(ctx, c.peerRoot, "affectedTests", "affected", "--json", c.edited)
	return sample{wall: sync.wall + affected.wall, cpu: sync.cpu + affected.cpu}, err
}

// addStatement adds a line at the start of a function in the middle of a file.
func (c *corpus) addStatement(ctx context.Context, root, path string) error {
	functions, err := functionsOf(ctx, root, path)
	if err != nil {
		return err
	}
	file := filepath.Join(root, path)
	source, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	lines := strings.Split(string(source), "\n")
	for _, f := range functions[len(functions)/2:] {
		if head := lines[f.NameLine-1]; f.EndLine > f.NameLine && (strings.HasSuffix(head, "{") || strings.HasSuffix(head, ":")) {
			c.added++
			first := lines[f.NameLine]
			indent := strings.TrimSuffix(first, strings.TrimLeft(first, " \t"))
			statement := indent + fmt.Sprintf(statementTemplates[filepath.Ext(file)], c.added)
			return os.WriteFile(file, []byte(strings.Join(slices.Insert(lines, f.NameLine, statement), "\n")), 0o644)
		}
	}
	return fmt.Errorf("%s has no function to edit", path)
}
