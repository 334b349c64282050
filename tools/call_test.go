package tools

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"mars/protocol"
)

type sampleArgs struct {
	Name  string   `json:"name" required:"true"`
	Kind  string   `json:"kind" enum:"a,b" default:"a"`
	Limit int      `json:"limit" default:"20" min:"1" max:"99"`
	Full  bool     `json:"full"`
	Paths []string `json:"paths"`
}

func TestArgumentsAreConvertedWhereNothingIsLost(t *testing.T) {
	for raw, want := range map[string]sampleArgs{
		`{"name": "n"}`: {"n", "a", 20, false, nil},
		`{"name": 1.50, "kind": "b", "limit": "10", "full": "True", "paths": "x"}`:  {"1.50", "b", 10, true, []string{"x"}},
		`{"name": "n", "kind": "", "limit": 1e1, "full": null, "paths": "[\"x\"]"}`: {"n", "a", 10, false, []string{"x"}},
		`{"name": "n", "paths": "[id].tsx"}`:                                        {"n", "a", 20, false, []string{"[id].tsx"}},
	} {
		var got sampleArgs
		if err := decodeArgs(json.RawMessage(raw), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v, %v", raw, got, err)
		}
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for raw, want := range map[string]string{
		``:                               `"name" is required`,
		`null`:                           `"name" is required`,
		`{"name": " "}`:                  `"name" must not be blank`,
		`{"name": ["n"]}`:                `"name" must be one string`,
		`{"nick": "n"}`:                  `"nick" is not an argument of this tool, which takes [name, kind, limit, full, paths]`,
		`{"name": "n", "kind": "c"}`:     `"kind" must be one of a, b`,
		`{"name": "n", "limit": 1.5}`:    `"limit" must be an integer`,
		`{"name": "n", "limit": "NaN"}`:  `"limit" must be an integer`,
		`{"name": "n", "limit": 0}`:      `"limit" must be at least 1`,
		`{"name": "n", "limit": 100}`:    `"limit" must be at most 99`,
		`{"name": "n", "full": 2}`:       `"full" must be true or false`,
		`{"name": "n", "paths": [null]}`: `"paths" must be a list of strings`,
		`[]`:                             "must be a JSON object",
		`{"name":`:                       "not valid JSON",
	} {
		if err := decodeArgs(json.RawMessage(raw), &sampleArgs{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", raw, err, want)
		}
	}
}

func TestSchemaIsFlat(t *testing.T) {
	got, _ := json.Marshal((&Tool{args: reflect.TypeFor[sampleArgs]()}).Schema())
	const want = `{"type":"object","properties":{"full":{"type":"boolean"},"kind":{"type":"string","enum":["a","b"],"default":"a"},` +
		`"limit":{"type":"integer","default":20,"minimum":1,"maximum":99},"name":{"type":"string"},` +
		`"paths":{"type":"array","items":{"type":"string"}}},"required":["name"],"additionalProperties":false}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestOutputIsCutAtACharacter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringN(0, 200, -1).Draw(t, "text") + string(rapid.SliceOfN(rapid.Byte(), 0, 4).Draw(t, "odd"))
		limit := rapid.IntRange(60, 300).Draw(t, "limit")
		stream := &capture{limit: limit}
		for i := range len(text) {
			_, _ = stream.Write([]byte{text[i]})
		}
		for _, fit := range []func() (string, bool){
			func() (string, bool) { return cut(text, limit) },
			func() (string, bool) { return stream.text(limit) },
		} {
			got, wasCut := fit()
			if len(got) > limit || !utf8.ValidString(got) || wasCut != strings.Contains(got, "[truncated") || !wasCut && got != validText(text) {
				t.Fatalf("got %q, %v", got, wasCut)
			}
		}
	})
}

func registerForTest(t *testing.T, tool Tool, run func(ctx context.Context) error) {
	register(tool, func(ctx context.Context, _ *Session, _ struct{}) (createdResult, error) {
		return createdResult{}, run(ctx)
	})
	t.Cleanup(func() { delete(registry, tool.Name) })
}

func TestAHungOrCrashedToolFailsAlone(t *testing.T) {
	registerForTest(t, Tool{Name: "hangs", Access: ReadOnly, Timeout: time.Millisecond}, func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
	registerForTest(t, Tool{Name: "crashes", Access: ReadOnly}, func(context.Context) error { panic("boom") })
	s := hostSession(t, nil)
	wantError(t, s, "hangs", `{}`, "hangs timed out after 1ms")
	wantError(t, s, "crashes", `{}`, "crashes crashed: boom")
	wantError(t, s, "absent", `{}`, `unknown tool "absent"`)
}

func TestCounters(t *testing.T) {
	registerForTest(t, Tool{Name: "code_sample", Access: ReadOnly}, func(context.Context) error { return nil })
	s := hostSession(t, map[string]string{"a": "one\ntwo\n"})
	size := func(tool, args string) int64 {
		call, _ := s.Call(t.Context(), tool, json.RawMessage(args))
		return int64(len(call.Output))
	}
	graph := size("code_sample", `{}`) + size("code_sample", `{"bad": 1}`)
	bulk := size("file_read", `{"path": "a"}`)
	broad := bulk + size("grep", `{"pattern": "o"}`) + size("file_search", `{"pattern": "*"}`) + size("shell_exec", `{"argv": ["grep", "o", "a"]}`)
	size("file_read", `{"path": "a", "end_line": 1}`)
	size("shell_exec", `{"shell_command": "echo grep"}`)
	want := protocol.Counters{
		"codeintel:tool_calls": 2, "codeintel:tool_success": 1, "codeintel:output_bytes": graph,
		"repo_exploration:broad_tool_calls": 4, "repo_exploration:broad_output_bytes": broad,
		"repo_exploration:bulk_file_read_calls": 1, "repo_exploration:bulk_file_read_output_bytes": bulk,
		"repo_exploration:broad_shell_search_calls": 1,
	}
	if got := s.Counters(); !maps.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}
