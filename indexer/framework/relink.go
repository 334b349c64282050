package framework

import (
	"encoding/json"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang"
)

// Relink prepares a file for its language's linker. From then on, a link by which the file only registers a
// handler starts at the route, and one that only registers a symbol under a name is dropped.
func Relink(file *lang.File) {
	if file.Flags&graph.Wired == 0 {
		return
	}
	l := &relinker{File: file, add: file.Add, keys: lang.Keys(file.Symbols), byLine: map[int][]*route{}, registrars: map[string]int32{}}
	var notes fileNotes
	for _, export := range file.Peek(fileKey + file.Path) { // its own notes change only when it does
		_ = json.Unmarshal(export.Value, &notes) // they were written by publish
	}
	for i := range notes.Routes {
		r := &notes.Routes[i]
		s := &file.Symbols[r.Symbol]
		if r.Decorated != 0 {
			to := lang.Ref{Path: file.Path, Key: l.keys[r.Decorated]}
			l.add(lang.Link{From: r.Symbol, Line: s.StartLine, Type: graph.Calls, Confidence: graph.Exact, To: to})
			continue
		}
		for line := s.StartLine; line <= s.EndLine; line++ {
			l.byLine[line] = append(l.byLine[line], r)
		}
	}
	for _, r := range notes.Registered {
		l.registrars[l.keys[r.Symbol]] = file.Symbols[r.Symbol].Parent
	}
	file.Add = l.link
}

type relinker struct {
	*lang.File
	add        func(lang.Link)
	keys       []string
	byLine     map[int][]*route
	registrars map[string]int32 // by the key of a registered symbol: its parent
}

func (l *relinker) link(link lang.Link) {
	if link.Type != graph.Calls && link.Type != graph.References {
		l.add(link)
		return
	}
	parent, registered := l.registrars[link.To.Key]
	if registered && link.To.Path == l.Path && link.From == parent && link.Type == graph.References &&
		(link.Confidence == graph.Weak || parent == 0) {
		return
	}
	name := link.Name
	if link.To.Path != "" {
		name = link.To.Key[strings.LastIndexByte(link.To.Key, '.')+1:]
	}
	moved := false
	for _, r := range l.byLine[link.Line] {
		if l.Symbols[r.Symbol].Parent != link.From {
			continue
		}
		own := link
		own.From = r.Symbol
		inBody := slices.ContainsFunc(r.Bodies, func(lines [2]int) bool { return lines[0] <= link.Line && link.Line <= lines[1] })
		isHandler := link.Type == graph.References && slices.Contains(r.Handlers, name)
		if !link.TypeOnly && (isHandler || slices.Contains(r.Shared, name)) {
			own.Type = graph.Calls
		} else if !inBody {
			continue
		}
		l.add(own)
		moved = moved || isHandler || inBody && name != r.Router
	}
	if !moved {
		l.add(link)
	}
}
