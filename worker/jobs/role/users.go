package role

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mars/indexer/briefing"
	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/protocol"
)

// outsideUsers returns the part of the context block that names the other repos which use what the job has changed or is
// likely to. It is empty if there is nothing to say.
func (j *job) outsideUsers(ctx context.Context, block briefing.Block, room int) string {
	var names []protocol.SymbolName
	add := func(s graph.Symbol) {
		name := protocol.SymbolName{Path: s.Path, QualifiedName: s.QualifiedName}
		if s.Kind != graph.KindHeading && !slices.Contains(names, name) && len(names) < protocol.MaxUsersSymbols {
			names = append(names, name)
		}
	}
	for _, s := range block.Impact.Symbols {
		add(s.Symbol)
	}
	for _, s := range block.Relevant {
		add(s)
	}
	if len(names) == 0 {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, j.Config.Agent.ContextTimeout)
	defer cancel()
	users, err := j.reporter.OutsideUsers(ctx, names)
	if err != nil {
		users.Message = "Could not look: " + err.Error()
	}
	return usersSection(users, room)
}

func usersSection(users protocol.OutsideUsers, room int) string {
	if len(users.Symbols) == 0 && users.Message == "" {
		return ""
	}
	p := &query.Page{}
	p.Line("")
	if len(users.Symbols) == 0 {
		p.Line("%s: none known.", protocol.UsersHeading)
	} else {
		p.Line("%s, which this job cannot see or change. Keep these compatible, or say who must follow:", protocol.UsersHeading)
	}
	message := query.Shorten(users.Message, room/3)
	for i, s := range users.Symbols {
		var places []string
		for _, u := range s.Users {
			places = append(places, fmt.Sprintf("%s (%s, such as %s:%d)", u.Repo, query.Plural(u.Uses, "use"), u.Path, u.Line))
		}
		if s.Omitted > 0 {
			places = append(places, query.Plural(s.Omitted, "more repo"))
		}
		line := s.QualifiedName + ": " + strings.Join(places, ", ")
		if i > 0 && p.Len()+len(line)+len(message) > room {
			p.More(len(users.Symbols)-i, "symbols")
			break
		}
		p.Line("%s", line)
	}
	if message != "" {
		p.Line("%s", message)
	}
	return p.String()
}
