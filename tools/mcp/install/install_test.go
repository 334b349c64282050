package install

import (
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"pgregory.net/rapid"

	"mars/internal/testenv"
)

var (
	local  = Server{Command: []string{`/opt/my "mars"\é`, "mcp"}, Home: "/state"}
	remote = Server{URL: "https://mars.example.com/mcp"}
)

// project gives a client's file in a new repo this text.
func project(t *testing.T, client, text string) (Target, string) {
	c, err := Lookup(client)
	testenv.Must(t, err)
	target := Target{Client: c, Project: testenv.Dir(t), Name: "mars"}
	testenv.Write(t, target.Project, map[string]string{c.projectFile: text})
	return target, filepath.Join(target.Project, c.projectFile)
}

// saver returns a function that saves a planned change, and returns the file's new text.
func saver(t *testing.T) func(Change, error) string {
	return func(c Change, err error) string {
		t.Helper()
		testenv.Must(t, err)
		testenv.Must(t, c.Save())
		text, err := os.ReadFile(c.File)
		testenv.Must(t, err)
		return string(text)
	}
}

type entry struct {
	Command, URL string
	Args         []string
	Env          map[string]string
}

// entries reads a file as Gemini or Codex would.
func entries(client, text string) (map[string]entry, error) {
	var file struct {
		Servers map[string]entry `json:"mcpServers" toml:"mcp_servers"`
	}
	data := []byte(strings.TrimPrefix(text, "\uFEFF") + "\n")
	if client == "codex" {
		err := toml.Unmarshal(data, &file)
		return file.Servers, err
	}
	data, err := hujson.Standardize(data)
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	return file.Servers, err
}

func bareNewlines(text string) int { return strings.Count(text, "\n") - strings.Count(text, "\r\n") }

var localEntry = entry{Command: local.Command[0], Args: []string{"mcp"}, Env: map[string]string{"MARS_HOME": "/state"}}

func TestInstallingAndUninstallingLeavesEveryOtherByte(t *testing.T) {
	for client, texts := range map[string][]string{
		"gemini": {
			"{\n  \"theme\": \"dark\"\n}\n",
			"// top\n{\n\t\"mcpServers\": { // mine\n\t\t\"a\": {\"command\": \"a\"} // last, no comma\n\t\t/* \"mars\": {} */\n\t}\n}\n// end",
			"{\n    \"mcpServers\": {\n        \"a\": {},\n    },\n    \"n\": 1.50e+3,\n}\n",
			`{"mcpServers":{"a":{"command":"\u00e9 // }"}},"n":12345678901234567890}`,
			"{\n  \"mcpServers\": {\n    // none yet\n  }\n}\n",
			"{\n  \"mcpServers\": {}\n}\n",
			"{\n  \"projects\": {\"/x\": {\"mcpServers\": {\"mars\": {}}}}\n}\n",
		},
		"codex": {
			"",
			"# top\nmodel = 'o3' # why\n\n[mcp_servers.a]\ncommand = \"a\"\nargs = [\n  \"x\", # [mcp_servers.mars]\n]\n\n# end\n",
			"notes = '''\n[mcp_servers.mars]\ncommand = \"no\"\n'''",
			"mcp_servers.a.command = \"a\"\n\n[[skills]]\nname = \"x\"\n\n\n",
			"mcp_servers = { a = { command = \"a\" } } # inline\n",
			"mcp_servers = {}\n",
			"\n",
			"[mcp_servers]\na = { command = \"a\" }\n[mcp_servers.mars2]\ncommand = \"b\"\n",
		},
	} {
		for _, text := range texts {
			for _, text := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"), strings.Replace(text, "\n", "\r\n", 1)} {
				target, _ := project(t, client, text)
				save := saver(t)
				installed := save(target.Add(local))
				if got, err := entries(client, installed); err != nil || !cmp.Equal(got["mars"], localEntry) {
					t.Errorf("got %+v, %v from\n%s", got, err, installed)
				}
				if strings.Contains(text, "\r\n") && bareNewlines(installed) != bareNewlines(text) {
					t.Errorf("the line endings are mixed in %q", installed)
				}
				if again := save(target.Add(local)); again != installed {
					t.Errorf("a second install changed\n%s\nto\n%s", installed, again)
				}
				save(target.Add(remote))
				if got := save(target.Remove()); got != text {
					t.Errorf("%q came back as %q", text, got)
				}
			}
		}
	}
}

func TestAnEntryIsUpdatedAroundWhatTheUserAdded(t *testing.T) {
	server := Server{Command: []string{"new", "mcp"}, Home: "/state"}
	for _, c := range []struct{ client, before, installed, removed string }{
		{
			"gemini",
			"{\"mcpServers\": {\n  // ours\n  \"mars\": {\n    \"command\": \"old\", // why\n    \"args\": [\n      \"mcp\"\n    ],\n" +
				"    \"httpUrl\": \"x\",\n    \"env\": {\"A\": \"b\"}\n  }, // next\n  \"z\": {}\n}}",
			"{\"mcpServers\": {\n  // ours\n  \"mars\": {\n    \"command\": \"new\", // why\n    \"args\": [\n      \"mcp\"\n    ],\n" +
				"    \"env\": {\"A\": \"b\", \"MARS_HOME\": \"/state\"}\n  }, // next\n  \"z\": {}\n}}",
			"{\"mcpServers\": {\n  // ours\n   // next\n  \"z\": {}\n}}",
		},
		{
			"codex",
			"a = 1\n\n[mcp_servers.'mars']\n  command = 'old' # why\n  url = 'x'\n  tool_timeout_sec = 9\n\n# next\n[z]\n\n" +
				"[mcp_servers.mars.env]\nA = 'b'\n",
			"a = 1\n\n[mcp_servers.'mars']\n  command = \"new\" # why\n  tool_timeout_sec = 9\n  args = [\"mcp\"]\n\n# next\n[z]\n\n" +
				"[mcp_servers.mars.env]\nA = 'b'\nMARS_HOME = \"/state\"\n",
			"a = 1\n\n# next\n[z]\n",
		},
		{
			"codex",
			"[mcp_servers]\nmars = { url = 'x', args = [ 'mcp' ], env = { A = 'b' } }\nz.command = 'z'\n",
			"[mcp_servers]\nmars = { args = [ 'mcp' ], env = { A = 'b', MARS_HOME = \"/state\" }, command = \"new\" }\nz.command = 'z'\n",
			"[mcp_servers]\nz.command = 'z'\n",
		},
		{
			"codex",
			"[mcp_servers]\nmars.command = 'old'\n",
			"[mcp_servers]\nmars.command = \"new\"\nmars.args = [\"mcp\"]\nmars.env.MARS_HOME = \"/state\"\n",
			"[mcp_servers]\n",
		},
	} {
		target, _ := project(t, c.client, c.before)
		if diff := cmp.Diff(c.installed, saver(t)(target.Add(server))); diff != "" {
			t.Errorf("installed (-want +got):\n%s", diff)
		}
		if diff := cmp.Diff(c.removed, saver(t)(target.Remove())); diff != "" {
			t.Errorf("removed (-want +got):\n%s", diff)
		}
	}
}

// Comments and commas can stand between any two tokens. Wherever they do, an edit must keep every comment and every other server.
func TestAnyLayoutOfJSON(t *testing.T) {
	testenv.Must(t, flag.Set("rapid.seed", "1"))
	gaps := rapid.SampledFrom([]string{"", " ", "\n", "\r\n\t", "/* note, } */", " // note, }\n"})
	rapid.Check(t, func(t *rapid.T) {
		tokens := []string{"{", `"mcpServers"`, ":", "{"}
		names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "mars"}), 0, 4).Draw(t, "names")
		for i, name := range names {
			if tokens = append(tokens, `"`+name+`":{}`); i < len(names)-1 || rapid.Bool().Draw(t, "trailing comma") {
				tokens = append(tokens, ",")
			}
		}
		text := ""
		for _, token := range append(tokens, "}", "}") {
			text += token + gaps.Draw(t, "gap")
		}
		want, _ := entries("gemini", text)
		check := func(edited string, err error) {
			got, readErr := entries("gemini", edited)
			if err != nil || readErr != nil || !cmp.Equal(got, want) || strings.Count(edited, "note") != strings.Count(text, "note") {
				t.Fatalf("%q became %q (%v, %v)", text, edited, err, readErr)
			}
		}
		want["mars"] = entry{Command: "x"}
		check(jsonFormat{}.set(text, []string{"mcpServers", "mars", "command"}, `"x"`))
		delete(want, "mars")
		check(jsonFormat{}.remove(text, []string{"mcpServers", "mars"}))
	})
}

func TestOnlyMarssOwnEntryIsShown(t *testing.T) {
	for _, c := range [][2]string{
		{"cursor", `{"mcpServers":{"gh":{"command":"x","env":{"TOKEN":"SECRET"}}}}`},
		{"cursor", "{\n  \"mcpServers\": {\n    \"gh\": {\"url\": \"SECRET\"} // SECRET\n  }\n}\n"},
		{"codex", `mcp_servers = { gh = { url = "SECRET" } }`},
		{"codex", "[mcp_servers.gh]\nurl = \"SECRET\""},
	} {
		target, _ := project(t, c[0], c[1])
		added, addErr := target.Add(local)
		saver(t)(added, addErr)
		removed, err := target.Remove()
		for _, change := range []Change{added, removed} {
			if shown := strings.Join(change.Lines(), "\n"); err != nil || strings.Contains(shown, "SECRET") || !strings.Contains(shown, "command") {
				t.Errorf("for %s it shows %s (%v)", c[1], shown, err)
			}
		}
	}
}

func TestAProjectsFileMayNotLeadOutOfIt(t *testing.T) {
	target, file := project(t, "claude", "{}")
	outside := filepath.Join(t.TempDir(), "other.json")
	if err := errors.Join(os.Rename(file, outside), os.Symlink(outside, file)); err != nil {
		t.Fatal(err)
	}
	if _, err := target.Add(local); err == nil || !strings.Contains(err.Error(), "leads out of the repo") {
		t.Errorf("got %v", err)
	}
}

func TestAFileWithNoSettingsYet(t *testing.T) {
	for _, text := range []string{"", " \n", "// later", "\uFEFF", "{}", `{"mcpServers": null}`} {
		target, _ := project(t, "gemini", text)
		if change, err := target.Remove(); err != nil || !change.Empty() {
			t.Errorf("uninstalling from %q: %v, %v", text, change.Lines(), err)
		}
		if got, err := entries("gemini", saver(t)(target.Add(local))); err != nil || !cmp.Equal(got["mars"], localEntry) {
			t.Errorf("installing in %q: %+v, %v", text, got, err)
		}
	}
}

func TestABrokenFileIsRefusedWithItsCause(t *testing.T) {
	for _, c := range [][3]string{
		{"claude", "{\n  \"a\": 1\n  \"b\": 2\n}", "line 3"},
		{"claude", "[]", "does not hold a JSON object"},
		{"claude", "{\n\"mcpServers\": []}", `line 2: "mcpServers" is not an object`},
		{"claude", "\xff\xfe{\x00}\x00", "not UTF-8"},
		{"codex", "a = 1\nb = \n", "line 2"},
		{"codex", "[mcp_servers.mars]\n[mcp_servers.mars]\n", "already exists"},
		{"codex", "mcp_servers = 1\n", "no table mcp_servers.mars"},
	} {
		target, file := project(t, c[0], c[1])
		if _, err := target.Add(local); err == nil || !strings.Contains(err.Error(), c[2]) || !strings.Contains(err.Error(), file) {
			t.Errorf("%q gave %v", c[1], err)
		}
	}
}

func TestLinksAndModesSurvive(t *testing.T) {
	for name, link := range map[string]func(from, to string) error{"symlink": os.Symlink, "hard link": os.Link} {
		target, file := project(t, "gemini", "{}")
		kept := filepath.Join(target.Project, "dotfile")
		testenv.Must(t, os.Rename(file, kept))
		testenv.Must(t, os.Chmod(kept, 0o664))
		testenv.Must(t, link(kept, file))
		saver(t)(target.Add(local))
		here, err := os.Stat(file)
		testenv.Must(t, err)
		there, err := os.Stat(kept)
		testenv.Must(t, err)
		if !os.SameFile(here, there) || there.Mode() != fs.FileMode(0o664) || there.Size() <= 2 {
			t.Errorf("behind a %s, the file has mode %v and %d bytes", name, there.Mode(), there.Size())
		}

		testenv.Must(t, os.Chmod(kept, 0o444))
		change, err := target.Remove()
		testenv.Must(t, err)
		if err := change.Save(); err == nil || !strings.Contains(err.Error(), "read-only") {
			t.Errorf("saving a read-only file: %v", err)
		}
	}
}
