package impact

import (
	"slices"

	"mars/indexer/query"
)

const (
	// explainedHits is how many entries of a list get their evidence; the rest are bare paths.
	explainedHits = 8
	MaxEvidence   = 220
	commandBytes  = 3000
)

// Text is the result as a model reads it, the tests first.
func (res Result) Text() string {
	p := res.Open("Impact of %s", query.Plural(len(res.ChangedPaths)+res.Omitted["changed_paths"], "changed file"))
	res.Write(p, res.shown, explainedHits, commandBytes)
	return p.String()
}

// Write prints up to most entries of each list, of which explained come with their evidence.
func (res Result) Write(p *query.Page, most, explained, commandRoom int) {
	if len(res.ChangedPaths) == 0 {
		return
	}
	p.Names("changed", res.ChangedPaths, most, res.Omitted["changed_paths"])
	var symbols []string
	for _, s := range res.Symbols {
		if text := hopAt(s.Symbol).Name + " " + query.Place(s.Symbol); s.Absent {
			symbols = append(symbols, text+" (not in the tree)")
		} else {
			symbols = append(symbols, text)
		}
	}
	p.Names("symbols", symbols, most, res.Omitted["symbols"])
	res.WriteCode(p, most, explained, commandRoom)
	res.writeHits(p, "docs", res.Docs, most, explained)
	res.writeHits(p, "features", res.Features, most, explained)
	p.Names("scenarios", res.Scenarios, most, res.Omitted["scenarios"])
	res.writeHits(p, "tickets", res.Tickets, most, explained)
}

// WriteCode is the part of Write that gives the tests, their commands and the dependent files.
func (res Result) WriteCode(p *query.Page, most, explained, commandRoom int) {
	if len(res.Tests) == 0 {
		p.Line("tests: none known")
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
}

func (res Result) writeHits(p *query.Page, list string, paths []string, most, explained int) {
	total := len(paths) + res.Omitted[list]
	if total == 0 {
		return
	}
	p.Line("%s (%d):", list, total)
	explained = min(explained, most, len(paths))
	for _, file := range paths[:explained] {
		p.Line("  %s: %s", file, query.Shorten(res.Evidence[file], MaxEvidence))
	}
	p.Names("  also", paths[explained:], most-explained, res.Omitted[list])
}

// writeCommands prints the commands that fit. A command is never cut, since part of one would pass.
func (res Result) writeCommands(p *query.Page, room int) {
	if len(res.Commands) == 0 {
		return
	}
	p.Line("commands:")
	left := res.Omitted["commands"]
	for _, command := range res.Commands {
		if len(command) > room {
			left++
			continue
		}
		room -= len(command)
		p.Line("  %s", command)
	}
	if left > 0 {
		p.Line("  (%s too long to show: run the whole suite to be safe)", query.Plural(left, "command"))
	}
}
