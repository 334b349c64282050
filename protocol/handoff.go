package protocol

import (
	"fmt"
	"strings"
)

// Report tells the next role what an earlier one recorded. The reason and each finding are cut to room characters.
func (d Disposition) Report(role string, room int) string {
	const mostFindings = 30
	var text strings.Builder
	fmt.Fprintf(&text, "- %s recorded %s: %.*s\n", role, d.Status, room, strings.TrimSpace(d.TicketID+" "+d.Reason))
	for _, finding := range d.Findings[:min(len(d.Findings), mostFindings)] {
		fmt.Fprintf(&text, "  - %.*s\n", min(room, 1500), finding)
	}
	if more := len(d.Findings) - mostFindings; more > 0 {
		fmt.Fprintf(&text, "  - and %d more findings\n", more)
	}
	return text.String()
}

// Report tells the next role what mars found when it ran the tests.
func (v Verification) Report() string {
	return "\nmars itself tested the change. " + strings.Join(v.Lines(20), "\n") + "\n"
}
