package model

import (
	"encoding/json"
	"maps"
	"strings"
)

// blocks gathers structured reasoning. A stream sends one block as many fragments, and the
// signature that comes last holds only for the whole text, so they are joined again.
type blocks []*block

type block struct {
	raw json.RawMessage // as it came, until a second fragment arrives

	fields  map[string]json.RawMessage
	textKey string
	text    strings.Builder
}

// textKeys gives the field that holds the text of each type of block that comes in fragments.
var textKeys = map[string]string{`"reasoning.text"`: "text", `"reasoning.summary"`: "summary", `"thinking"`: "thinking"}

func (bs *blocks) add(fragments []json.RawMessage, streamed bool) {
	for _, raw := range fragments {
		next := &block{raw: raw}
		_ = json.Unmarshal(raw, &next.fields) // what is no object stays as it came
		next.textKey = textKeys[string(next.fields["type"])]
		into := next
		if last := len(*bs) - 1; streamed && last >= 0 && (*bs)[last].continuesWith(next) {
			into = (*bs)[last]
			into.raw = nil
			maps.Copy(into.fields, next.fields)
		} else {
			*bs = append(*bs, next)
		}
		into.text.WriteString(next.field(next.textKey))
	}
}

func (b *block) field(key string) (text string) {
	_ = json.Unmarshal(b.fields[key], &text) // a field that is missing or null is empty
	return text
}

func (b *block) continuesWith(next *block) bool {
	return next.textKey != "" && b.textKey == next.textKey && string(b.fields["index"]) == string(next.fields["index"]) &&
		b.field("signature") == ""
}

func (bs blocks) whole() (list []json.RawMessage) {
	for _, b := range bs {
		if b.raw == nil { // neither call can fail: all was parsed from JSON
			b.fields[b.textKey], _ = json.Marshal(b.text.String())
			b.raw, _ = json.Marshal(b.fields)
		}
		list = append(list, b.raw)
	}
	return list
}
