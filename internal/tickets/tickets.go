// Package tickets reads docs/tickets, where a ticket's folder is its state.
//
// A ticket is a Markdown file whose name starts with its id, such as T-002. The next one to work on is chosen by priority, and
// then by number. Tickets are read from a tree.Tree, so from a commit or from the working tree alike.
package tickets

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"mars/internal/lazy"
	"mars/internal/tree"
)

// Dir holds one folder for each state.
const Dir = "docs/tickets"

// The states of an open ticket.
const (
	Backlog    = "backlog"
	InProgress = "in-progress"
	InReview   = "in-review"
)

// Open lists the states of an open ticket.
var Open = []string{InProgress, InReview, Backlog}

// Ticket is one file, T-NNN-slug.md. Its ID is T-NNN, however the name spells it.
type Ticket struct {
	ID, Path string
	number   int
}

var fileName = lazy.Regexp(`(?i)^T[-_ ]?(\d+)([^\pL\d].*)?\.(md|markdown)$`)

// IsTicket reports whether a file under Dir is named as a ticket.
func IsTicket(name string) bool { return fileName().MatchString(path.Base(name)) }

// Folder returns the folder of a state as the tree spells it, or as it should be made.
func Folder(ctx context.Context, t tree.Tree, state string) (string, error) {
	folder := "."
	for part := range strings.SplitSeq(Dir+"/"+state, "/") {
		existing, err := t.Spellings(ctx, path.Join(folder, part))
		if err != nil {
			return "", err
		}
		folder = append(existing, path.Join(folder, part))[0]
	}
	return folder, nil
}

// List returns the tickets in the given states, state by state and then by number.
func List(ctx context.Context, t tree.Tree, states ...string) ([]Ticket, error) {
	var all []Ticket
	for _, state := range states {
		folders, err := t.Spellings(ctx, Dir+"/"+state)
		if err != nil {
			return nil, err
		}
		var names []string
		for _, folder := range folders {
			inFolder, err := t.List(ctx, folder)
			if err != nil {
				return nil, err
			}
			names = append(names, inFolder...)
		}
		start := len(all)
		for _, name := range names {
			if id := IDOf(name); id != "" {
				number, _ := strconv.Atoi(strings.TrimPrefix(id, "T-")) // an overlong number sorts last
				all = append(all, Ticket{id, name, number})
			}
		}
		slices.SortStableFunc(all[start:], func(a, b Ticket) int { return cmp.Compare(a.number, b.number) })
	}
	return all, nil
}

// Next returns the most urgent ticket in a state, the oldest among equals, or nil. It passes over the ids in taken.
func Next(ctx context.Context, t tree.Tree, state string, taken ...string) (*Ticket, error) {
	all, err := List(ctx, t, state)
	var best *Ticket
	bestRank := 0
	for _, ticket := range slices.DeleteFunc(all, func(t Ticket) bool { return slices.Contains(taken, t.ID) }) {
		text, err := t.Read(ctx, ticket.Path)
		if err != nil {
			return nil, err
		}
		if rank := urgency(text); best == nil || rank < bestRank {
			best, bestRank = &ticket, rank
		}
	}
	return best, err
}

var priorityLine = lazy.Regexp(`(?mi)^priority[ \t]*:(.*)$`)

// urgency ranks a ticket from 0, the most urgent. It reads only the one line of the front matter,
// so a title with an unquoted colon does not cost a ticket its priority.
func urgency(text string) int {
	var priority string
	if rest, ok := strings.CutPrefix(strings.TrimSpace(text), "---"); ok {
		front, _, _ := strings.Cut(rest, "\n---")
		if match := priorityLine().FindStringSubmatch(front); match != nil {
			_ = yaml.Unmarshal([]byte(strings.TrimSpace(match[1])), &priority) // what is unreadable counts as medium
		}
	}
	switch strings.ToLower(priority) {
	case "critical", "urgent", "p0", "0":
		return 0
	case "high", "p1", "1":
		return 1
	case "low", "p3", "3", "p4", "4":
		return 3
	}
	return 2
}
