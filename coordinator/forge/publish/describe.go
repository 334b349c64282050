package publish

import (
	"cmp"
	"fmt"
	"strings"

	"mars/coordinator/forge"
	"mars/internal/plain"
	"mars/protocol"
)

// These keep a description under GitHub's limit of 65,536 characters, even if Inert doubles it.
const (
	titleBytes   = 120
	summaryBytes = 6000
	itemBytes    = 120
	mostItems    = 20
)

func (c Change) title() string {
	first, _, _ := strings.Cut(strings.TrimSpace(c.Title), "\n")
	if c.ExactTitle {
		title, _ := plain.Cut(plain.Line(first), 2*titleBytes)
		return title
	}
	return cmp.Or(forge.InertLine(first, titleBytes), "A change by mars")
}

func (c Change) status() forge.Status {
	status := forge.Status{Description: c.Verdict()}
	if c.Outcome == protocol.OutcomeVerified {
		status.Result = forge.Passed
	} else if c.Outcome.Failed() || c.Outcome == protocol.OutcomeChangesRequested {
		status.Result = forge.Failed
	}
	return status
}

// Verdict is the outcome and its reason, on one line that is safe to post.
func (c Change) Verdict() string {
	return strings.TrimSuffix(string(c.Outcome)+": "+forge.InertLine(c.Reason, 500), ": ")
}

// describe writes the pull request's description. files comes from changedFiles.
func (c Change) describe(files []string) string {
	var text strings.Builder
	if c.Closes != 0 {
		fmt.Fprintf(&text, "Closes #%d\n\n", c.Closes)
	}
	text.WriteString("## What changed\n\n")
	if c.Summary != "" {
		text.WriteString(forge.Quote(c.Summary, summaryBytes) + "\n\n")
	}
	for i, file := range files {
		if fields := strings.SplitN(file, "\t", 3); fields[0] == "-" {
			files[i] = fields[2] + " (binary)"
		} else {
			files[i] = fmt.Sprintf("%s (+%s −%s)", fields[2], fields[0], fields[1])
		}
	}
	text.WriteString(bullets(files))

	fmt.Fprintf(&text, "\n## What was verified\n\n%s\n", c.Verdict())
	v := cmp.Or(c.Verification, &protocol.Verification{})
	for _, list := range []struct {
		label string
		items []string
	}{
		{"mars ran", v.Commands}, {"New failures", v.NewFailures}, {"Fixed", v.Fixed},
		{"Failing before the change too", v.AlreadyFailing}, {"Flaky", v.Flaky}, {"Not run", v.NotRun},
	} {
		if len(list.items) > 0 {
			fmt.Fprintf(&text, "\n%s:\n\n%s", list.label, bullets(list.items))
		}
	}
	removed := cmp.Or(bullets(v.RemovedTests), "None.\n")
	if len(v.RemovedTests) == 0 && len(v.Commands) == 0 {
		removed = "Not known, since no tests ran.\n"
	}
	fmt.Fprintf(&text, "\n## Tests removed or rewritten\n\n%s\n## Cost\n\n%s", removed, Cost(c.Counters))
	return text.String()
}

// bullets shows each item as code, so that a name such as __init__.py reads as it is.
func bullets(items []string) string {
	var text strings.Builder
	for _, item := range items[:min(len(items), mostItems)] {
		fmt.Fprintf(&text, "- `%s`\n", strings.ReplaceAll(forge.InertLine(item, itemBytes), "`", "'"))
	}
	if len(items) > mostItems {
		fmt.Fprintf(&text, "- and %d more\n", len(items)-mostItems)
	}
	return text.String()
}

// Cost says in a sentence what the counted model calls cost.
func Cost(counters protocol.Counters) string {
	if counters[protocol.ModelCalls] == 0 {
		return "No model was called."
	}
	usage := fmt.Sprintf("%d model calls, %d tokens in and %d out",
		counters[protocol.ModelCalls], counters[protocol.PromptTokens], counters[protocol.CompletionTokens])
	if cost := counters.CostUSD(); cost != nil {
		return fmt.Sprintf("%.4f USD: %s.", *cost, usage)
	}
	return usage + ". The model's price is not set."
}
