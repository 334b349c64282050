package lsp

import (
	"slices"
	"strings"

	"mars/internal/plain"
)

// Confidence sums up what an answer is worth.
type Confidence string

const (
	// High answers are semantic, and come from a finished index.
	High Confidence = "high"
	// Low answers lack one of the two.
	Low Confidence = "low"
	// Alpha answers come from a server that is itself unfinished, whatever its state.
	Alpha Confidence = "alpha"
	// Untested answers come from a server that mars's tests have never run, whatever its state.
	Untested Confidence = "untested"
	// None is the confidence of a result for which no server was asked.
	None Confidence = "none"
)

const noSettings = "none"

// Trust says how far an answer can be relied on.
type Trust struct {
	IndexReady          bool       `json:"indexReady"`
	Semantic            bool       `json:"semantic"`
	BuildSettingsSource string     `json:"buildSettingsSource"`
	Confidence          Confidence `json:"confidence"`
	Server              string     `json:"server,omitempty"`
	Message             string     `json:"message,omitempty"`
}

// Unasked is the Trust of a result for which no server was asked.
func Unasked() Trust { return Trust{BuildSettingsSource: noSettings, Confidence: None} }

// Complete reports whether an empty list means that there is nothing.
func (t Trust) Complete() bool { return t.IndexReady && t.Semantic }

// Note adds a sentence to the message, unless it is there already.
func (t *Trust) Note(sentence string) {
	if !strings.Contains(t.Message, sentence) {
		t.Message = strings.TrimSpace(t.Message + " " + sentence)
	}
}

func (t *Trust) notIndexed(why string) {
	t.IndexReady = false
	t.lower("The project is not indexed yet, so results may be missing: " + why)
}

func (t *Trust) doubt(why string) {
	t.Semantic = false
	t.lower("The answer is not semantic, so results may be missing or wrong: " + why)
}

func (t *Trust) lower(why string) {
	if t.Confidence == High {
		t.Confidence = Low
	}
	const maxReason = 1000
	why, _ = plain.Cut(plain.Line(why), maxReason)
	t.Note(strings.TrimSuffix(why, ".") + ".")
}

// weakest gives the Trust of an answer that is put together from several.
func weakest(parts []Trust) Trust {
	if len(parts) == 0 {
		return Unasked()
	}
	order := []Confidence{High, Low, Alpha, Untested}
	all := Trust{IndexReady: true, Semantic: true, Confidence: High}
	var sources, servers []string
	for _, part := range parts {
		all.IndexReady = all.IndexReady && part.IndexReady
		all.Semantic = all.Semantic && part.Semantic
		if slices.Index(order, part.Confidence) > slices.Index(order, all.Confidence) {
			all.Confidence = part.Confidence
		}
		all.Note(part.Message)
		sources, servers = append(sources, part.BuildSettingsSource), append(servers, part.Server)
	}
	all.BuildSettingsSource, all.Server = joinDistinct(sources), joinDistinct(servers)
	return all
}

func joinDistinct(names []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
}
