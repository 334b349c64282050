package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"mars/internal/failure"
)

const invalidArguments = "invalid arguments: "

func badArgument(name, format string, a ...any) error {
	return badArguments("%q %s", name, fmt.Sprintf(format, a...))
}

func badArguments(format string, a ...any) error {
	return failure.New(failure.Usage, "%s%s", invalidArguments, fmt.Sprintf(format, a...))
}

// decodeArgs fills an argument struct. Models often send "10" for 10, or null
// for an argument they leave out; a value is converted where nothing is lost.
func decodeArgs(raw json.RawMessage, into any) error {
	given, err := argumentsOf(raw)
	if err != nil {
		return err
	}
	args := reflect.ValueOf(into).Elem()
	params := parameters(args.Type())
	names := make([]string, len(params))
	for i, p := range params {
		names[i] = p.name
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			return badArgument(name, "is not an argument of this tool, which takes [%s]", strings.Join(names, ", "))
		}
	}
	for _, p := range params {
		if err := p.decode(given[p.name], args.FieldByIndex(p.index)); err != nil {
			return badArgument(p.name, "%v", err)
		}
	}
	return nil
}

// argumentsOf splits a call's arguments by name.
func argumentsOf(raw json.RawMessage) (given map[string]json.RawMessage, err error) {
	if len(bytes.TrimSpace(raw)) == 0 {
		return nil, nil
	}
	var syntax *json.SyntaxError
	if err := json.Unmarshal(raw, &given); errors.As(err, &syntax) {
		return nil, badArguments("not valid JSON: %v", err)
	} else if err != nil {
		return nil, badArguments("they must be a JSON object")
	}
	return given, nil
}

func (p parameter) decode(raw json.RawMessage, field reflect.Value) error {
	if raw == nil || string(raw) == "null" || (string(raw) == `""` && !p.blank) {
		if p.required {
			return errors.New("is required")
		}
		if raw = p.Default; raw == nil {
			return nil
		}
	}
	if p.Type == "array" && p.Items.Type == "object" {
		return setObjects(raw, field)
	}
	if p.Type == "array" {
		list, ok := stringList(raw)
		if !ok {
			return errors.New("must be a list of strings")
		}
		if p.required && len(list) == 0 {
			return errors.New("must not be empty")
		}
		field.Set(reflect.ValueOf(list))
		return nil
	}
	text, ok := scalar(raw)
	if !ok {
		return fmt.Errorf("must be one %s", p.Type)
	}
	switch p.Type {
	case "integer":
		return p.setInteger(text, field)
	case "boolean":
		if !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
			return fmt.Errorf("must be true or false, not %.40q", text)
		}
		field.SetBool(strings.EqualFold(text, "true"))
		return nil
	default:
		return p.setString(text, field)
	}
}

func (p parameter) setString(text string, field reflect.Value) error {
	if p.required && !p.blank && strings.TrimSpace(text) == "" {
		return errors.New("must not be blank")
	}
	if p.Enum != nil && !slices.Contains(p.Enum, text) {
		return fmt.Errorf("must be one of %s, not %.40q", strings.Join(p.Enum, ", "), text)
	}
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.ValueOf(&text))
	} else {
		field.SetString(text)
	}
	return nil
}

// setObjects accepts a list of objects, or such a list written inside a string.
func setObjects(raw json.RawMessage, field reflect.Value) error {
	if text, ok := scalar(raw); ok {
		raw = json.RawMessage(text)
	}
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil {
		return errors.New("must be a list of objects")
	}
	field.Set(reflect.MakeSlice(field.Type(), len(items), len(items)))
	for i, item := range items {
		if err := decodeArgs(item, field.Index(i).Addr().Interface()); err != nil {
			return fmt.Errorf("item %d: %s", i+1, strings.TrimPrefix(err.Error(), invalidArguments))
		}
	}
	return nil
}

func (p parameter) setInteger(text string, field reflect.Value) error {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	switch {
	case err != nil || n != math.Trunc(n) || math.Abs(n) >= 1<<53:
		return fmt.Errorf("must be an integer, not %.40q", text)
	case p.Minimum != nil && int(n) < *p.Minimum:
		return fmt.Errorf("must be at least %d", *p.Minimum)
	case p.Maximum != nil && int(n) > *p.Maximum:
		return fmt.Errorf("must be at most %d", *p.Maximum)
	}
	field.SetInt(int64(n))
	return nil
}

// scalar gives a string's value, or a number or boolean as it was written.
func scalar(raw json.RawMessage) (string, bool) {
	switch raw[0] {
	case '"':
		var text string
		err := json.Unmarshal(raw, &text)
		return text, err == nil
	case '[', '{', 'n':
		return "", false
	default:
		return string(raw), true
	}
}

// stringList accepts a list, a list written inside a string, or one string alone.
func stringList(raw json.RawMessage) ([]string, bool) {
	if text, ok := scalar(raw); ok && raw[0] == '"' {
		if !strings.HasPrefix(text, "[") || !json.Valid([]byte(text)) {
			return []string{text}, true
		}
		raw = json.RawMessage(text)
	}
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil {
		return nil, false
	}
	list := make([]string, len(items))
	for i, item := range items {
		var ok bool
		if list[i], ok = scalar(item); !ok {
			return nil, false
		}
	}
	return list, true
}
