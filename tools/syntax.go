package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io"
	"path"

	"go.yaml.in/yaml/v3"

	"mars/indexer/graph"
	"mars/indexer/lang/all"
)

// largestCheckedFile keeps the check of an edit quick.
const largestCheckedFile = 1 << 20

// syntaxWarning is part of the result of a tool that writes a file.
type syntaxWarning struct {
	// SyntaxError is set if the file parsed before the call and does not now. It is saved all the same, since the
	// next edit may complete this one.
	SyntaxError string `json:"syntax_error,omitempty"`
}

func (w syntaxWarning) note() string {
	if w.SyntaxError == "" {
		return ""
	}
	return "\n[warning: the file is saved, but no longer parses: " + w.SyntaxError + "]"
}

// warnOfSyntax says nothing of a file that was broken already, for mars's parsers do not know every dialect and template.
func warnOfSyntax(ctx context.Context, name string, before, after []byte) syntaxWarning {
	if len(before) > largestCheckedFile || len(after) > largestCheckedFile {
		return syntaxWarning{}
	}
	err := syntaxError(ctx, name, after)
	if err == nil || len(before) > 0 && syntaxError(ctx, name, before) != nil {
		return syntaxWarning{}
	}
	return syntaxWarning{err.Error()}
}

// syntaxError returns nil for a file that parses, or that mars cannot parse.
func syntaxError(ctx context.Context, name string, src []byte) error {
	src = bytes.TrimPrefix(src, []byte("\uFEFF"))
	switch path.Ext(name) {
	case ".go":
		_, err := parser.ParseFile(token.NewFileSet(), name, src, parser.SkipObjectResolution)
		return err
	case ".json":
		if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(src, new(json.RawMessage))); ok {
			return fmt.Errorf("line %d: %w", 1+bytes.Count(src[:fault.Offset], []byte("\n")), fault)
		}
		return nil
	case ".yaml", ".yml":
		for documents := yaml.NewDecoder(bytes.NewReader(src)); ; {
			if err := documents.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
	}
	for _, language := range all.Languages() {
		if label := language.Match(name); label != "" {
			if facts, err := language.Extract(ctx, name, src); err == nil && facts.Flags&graph.Broken != 0 {
				return fmt.Errorf("it is not valid %s; check the brackets, quotes and indentation of what you wrote", label)
			}
			break
		}
	}
	return nil
}
