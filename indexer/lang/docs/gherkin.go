package docs

import (
	"strings"

	"mars/indexer/graph"
)

const scenarioLevel = 3

func gherkinLevel(keyword string) int {
	switch keyword {
	case "Feature":
		return 1
	case "Rule":
		return 2
	case "Scenario", "Scenario Outline", "Scenario Template", "Example":
		return scenarioLevel
	}
	return 0
}

// readGherkin gives each heading the signature "Keyword: title @tags".
func (p *page) readGherkin(all []string) {
	var tags []string
	start := 0 // the first line of the tags and comments above a heading
	quoted := false
	for i, line := range all {
		text := strings.TrimSpace(line)
		p.scanMarkup(text, i+1)
		if strings.HasPrefix(text, `"""`) || strings.HasPrefix(text, "```") {
			quoted = !quoted
		}
		if start == 0 {
			start = i + 1
		}
		if !quoted && strings.HasPrefix(text, "@") {
			tags = append(tags, text)
			continue
		}
		if strings.HasPrefix(text, "#") {
			continue
		}
		keyword, title, ok := strings.Cut(text, ":")
		if level := gherkinLevel(keyword); ok && level > 0 && !quoted {
			signature := strings.Join(append([]string{text}, tags...), " ")
			p.headings = append(p.headings, heading{title: title, level: level, start: start, line: i + 1, signature: signature})
		}
		tags, start = nil, 0
	}
}

func isGherkinScenario(s graph.Symbol) bool {
	keyword, _, _ := strings.Cut(s.Signature, ":")
	return s.Language == Gherkin && gherkinLevel(keyword) == scenarioLevel
}
