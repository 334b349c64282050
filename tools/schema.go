package tools

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
)

// Schema is the JSON Schema of a tool's arguments. Each property has one type, and
// nothing is referenced, because several model APIs reject anything more.
type Schema struct {
	Type                 string              `json:"type"`
	Properties           map[string]Property `json:"properties"`
	Required             []string            `json:"required,omitempty"`
	AdditionalProperties bool                `json:"additionalProperties"`
}

// Property describes one argument.
type Property struct {
	Type        string          `json:"type"`
	Description string          `json:"description,omitempty"`
	Items       *Property       `json:"items,omitempty"`
	Enum        []string        `json:"enum,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"`
	Minimum     *int            `json:"minimum,omitempty"`
	Maximum     *int            `json:"maximum,omitempty"`
	// Properties and Required describe the items of a list of objects.
	Properties map[string]Property `json:"properties,omitempty"`
	Required   []string            `json:"required,omitempty"`
}

// Schema describes the tool's arguments.
func (t *Tool) Schema() Schema { return schemaOf(t.args) }

func schemaOf(args reflect.Type) Schema {
	schema := Schema{Type: "object", Properties: map[string]Property{}}
	for _, p := range parameters(args) {
		schema.Properties[p.name] = p.Property
		if p.required {
			schema.Required = append(schema.Required, p.name)
		}
	}
	return schema
}

// parameter is one field of an argument struct.
type parameter struct {
	Property
	name            string
	index           []int
	required, blank bool
}

// parameters reads an argument struct, embedded structs included, in its own order.
func parameters(args reflect.Type) []parameter {
	var list []parameter
	for _, field := range reflect.VisibleFields(args) {
		if field.Anonymous {
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		list = append(list, parameter{
			Property: property(field),
			name:     name,
			index:    field.Index,
			required: field.Tag.Get("required") == "true",
			blank:    field.Tag.Get("blank") == "ok",
		})
	}
	return list
}

func property(field reflect.StructField) Property {
	p := Property{Description: field.Tag.Get("help"), Minimum: bound(field, "min"), Maximum: bound(field, "max")}
	switch kind := field.Type.Kind(); {
	case kind == reflect.String, field.Type == reflect.TypeFor[*string]():
		p.Type = "string"
	case kind == reflect.Int:
		p.Type = "integer"
	case kind == reflect.Bool:
		p.Type = "boolean"
	case field.Type == reflect.TypeFor[[]string]():
		p.Type, p.Items = "array", &Property{Type: "string"}
	case kind == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct:
		item := schemaOf(field.Type.Elem())
		p.Type, p.Items = "array", &Property{Type: "object", Properties: item.Properties, Required: item.Required}
	default:
		panic("tool argument " + field.Name + " is not a string, *string, int, bool, []string or slice of structs")
	}
	if enum, ok := field.Tag.Lookup("enum"); ok {
		p.Enum = strings.Split(enum, ",")
	}
	if value, ok := field.Tag.Lookup("default"); ok {
		if p.Type == "string" {
			value = strconv.Quote(value)
		}
		p.Default = json.RawMessage(value)
	}
	return p
}

func bound(field reflect.StructField, tag string) *int {
	if n, err := strconv.Atoi(field.Tag.Get(tag)); err == nil {
		return &n
	}
	return nil
}
