package lsp

import (
	"encoding/json"
	"net/url"
	"path/filepath"
	"strings"
)

// The parts of the Language Server Protocol that this client uses.

// position counts lines from 0, and characters from 0 in UTF-16 code units.
type position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

type span struct {
	Start position `json:"start"`
	End   position `json:"end"`
}

type location struct {
	URI   string `json:"uri"`
	Range span   `json:"range"`
}

type textDocument struct {
	URI        string  `json:"uri"`
	LanguageID string  `json:"languageId,omitempty"`
	Version    int     `json:"version,omitempty"`
	Text       *string `json:"text,omitempty"`
}

type documentParams struct {
	TextDocument textDocument `json:"textDocument"`
}

type positionParams struct {
	documentParams
	Position position `json:"position"`
}

type workspaceFolder struct {
	URI  string `json:"uri"`
	Name string `json:"name"`
}

// wireSymbol is a DocumentSymbol or, with a Location, a SymbolInformation.
type wireSymbol struct {
	Name           string       `json:"name"`
	Kind           int          `json:"kind"`
	Detail         string       `json:"detail"`
	Range          span         `json:"range"`
	SelectionRange span         `json:"selectionRange"`
	Children       []wireSymbol `json:"children"`
	Location       *location    `json:"location"`
	ContainerName  string       `json:"containerName"`
}

var symbolKinds = strings.Fields(`unknown file module namespace package class method property field
	constructor enum interface function variable constant string number boolean array object key null
	enum_member struct event operator type_parameter`)

type wireDiagnostic struct {
	Range    span            `json:"range"`
	Severity int             `json:"severity"`
	Code     json.RawMessage `json:"code"` // a string or a number
	Source   string          `json:"source"`
	Message  string          `json:"message"`
}

// severities starts with what a diagnostic that gives none counts as.
var severities = []string{"error", "error", "warning", "information", "hint"}

// named looks up a number of one of the protocol's enumerations.
func named(names []string, n int) string {
	if n < 0 || n >= len(names) {
		return names[0]
	}
	return names[n]
}

// oneOrMany decodes a value that the protocol allows alone or in a list.
type oneOrMany[T any] []T

func (list *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && string(data) != "null" {
		data = []byte("[" + string(data) + "]")
	}
	return json.Unmarshal(data, (*[]T)(list))
}

// markup is a MarkupContent or a MarkedString.
type markup struct {
	Value string `json:"value"`
}

func (m *markup) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &m.Value)
	}
	type fields markup
	return json.Unmarshal(data, (*fields)(m))
}

// capability is true, or an object of options, when a server has it.
type capability bool

func (c *capability) UnmarshalJSON(data []byte) error {
	*c = string(data) != "false" && string(data) != "null"
	return nil
}

func fileURI(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

// uriPath gives the file that a URI names. Any other URI, such as one into a jar, stays as it is.
func uriPath(uri string) string {
	if parsed, err := url.Parse(uri); err == nil && parsed.Scheme == "file" {
		return filepath.Clean(parsed.Path)
	}
	return uri
}

// asJSON writes a string, or a list of them, for use inside a JSON literal.
func asJSON[T string | []string](value T) []byte {
	data, _ := json.Marshal(value) // strings always encode
	return data
}
