package query

import (
	"slices"
	"strings"
)

const (
	// explainedHits is how many entries of a list get their evidence; the rest are bare paths.
	explainedHits = 8
	maxEvidence   = 220
	commandBytes  = 3000
)

// Text is the result as a model reads it, the tests first.
func (res ImpactResult) Text() string {
	p := res.open("Impact of %s", plural(len(res.ChangedPaths)+res.Omitted["changed_paths"], "changed file"))
	res.write(p, res.shown, explainedHits, commandBytes)
	return p.String()
}

// write prints up to most entries of each list, of which explained come with their evidence.
func (res ImpactResult) write(p *page, most, explained, commandRoom int) {
	if len(res.ChangedPaths) == 0 {
		return
	}
	p.names("changed", res.ChangedPaths, most, res.Omitted["changed_paths"])
	var symbols []string
	for _, s := range res.Symbols {
		if text := hopAt(s.Symbol).Name + " " + place(s.Symbol); s.Absent {
			symbols = append(symbols, text+" (not in the tree)")
		} else {
			symbols = append(symbols, text)
		}
	}
	p.names("symbols", symbols, most, res.Omitted["symbols"])
	if len(res.Tests) == 0 {
		p.line("tests: none known")
	}
	res.writeHits(p, "tests", res.Tests, most, explained)
	res.writeCommands(p, commandRoom)
	var dependents []string
	for _, file := range res.Files {
		if len(res.Routes[file]) > 1 && !slices.Contains(res.ChangedPaths, file) {
			dependents = append(dependents, file)
		}
	}
	res.writeHits(p, "files", dependents, most, explained)
	res.writeHits(p, "docs", res.Docs, most, explained)
	res.writeHits(p, "features", res.Features, most, explained)
	p.names("scenarios", res.Scenarios, most, res.Omitted["scenarios"])
	res.writeHits(p, "tickets", res.Tickets, most, explained)
}

func (res ImpactResult) writeHits(p *page, list string, paths []string, most, explained int) {
	total := len(paths) + res.Omitted[list]
	if total == 0 {
		return
	}
	p.line("%s (%d):", list, total)
	explained = min(explained, most, len(paths))
	for _, file := range paths[:explained] {
		p.line("  %s: %s", file, shorten(res.Evidence[file], maxEvidence))
	}
	p.names("  also", paths[explained:], most-explained, res.Omitted[list])
}

// writeCommands prints the commands that fit. A command is never cut, since part of one would pass.
func (res ImpactResult) writeCommands(p *page, room int) {
	if len(res.Commands) == 0 {
		return
	}
	p.line("commands:")
	left := res.Omitted["commands"]
	for _, command := range res.Commands {
		if len(command) > room {
			left++
			continue
		}
		room -= len(command)
		p.line("  %s", command)
	}
	if left > 0 {
		p.line("  (%s too long to show: run the whole suite to be safe)", plural(left, "command"))
	}
}

// names prints up to most names on one line.
func (p *page) names(title string, names []string, most, omitted int) {
	shown := names[:min(len(names), most)]
	switch omitted += len(names) - len(shown); {
	case len(shown) == 0 && omitted > 0:
		p.line("%s: %d more", title, omitted)
	case omitted > 0:
		p.line("%s: %s (+%d more)", title, strings.Join(shown, ", "), omitted)
	case len(shown) > 0:
		p.line("%s: %s", title, strings.Join(shown, ", "))
	}
}
