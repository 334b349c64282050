package roles

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"mars/internal/testenv"
	"mars/internal/tree"
	"mars/protocol"
)

func load(t *testing.T, manifest string) (Manifest, error) {
	root := testenv.Dir(t)
	testenv.Write(t, root, map[string]string{ManifestPath: manifest, ".harness/roles/docs.md": "\uFEFFKeep the docs true.\r\n"})
	return Load(t.Context(), tree.Tree{Root: root})
}

func TestManifestAsPeopleTypeIt(t *testing.T) {
	const clean = "name: yes\nroles:\n  engineer:\n    max_turns: 7\n    then: [qa, docs]\n  docs:\n    tools: [grep, file_edit]\n    trust_level: contributor\n    schedule: daily\n"
	want, err := load(t, clean)
	testenv.Must(t, err)
	engineer, docs := want.Roles["engineer"], want.Roles["docs"]
	if want.Name != "yes" || engineer.MaxTurns != 7 || !slices.Contains(engineer.Tools, "shell_exec") || engineer.Prompt == "" || want.Roles["qa"].MaxTurns != 50 {
		t.Errorf("the built-in roles were not kept under the manifest: %+v", want)
	}
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.FixedZone("east", 3600))
	if docs.Prompt != "Keep the docs true.\n" || docs.Trust != protocol.TrustContributor || docs.Tickets != "backlog" ||
		!slices.Equal(docs.Tools, []string{"grep", "file_edit", DispositionTool}) || !docs.Schedule.Next(noon).Equal(time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC)) {
		t.Errorf("docs = %+v", docs)
	}
	for name, text := range map[string]string{
		"BOM and CRLF":   "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":         "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		"markers":        "---\n" + clean + "---\n",
		"quoted number":  strings.Replace(clean, "7", `"7"`, 1),
		"no brackets":    strings.NewReplacer("[", "", "]", "").Replace(clean),
		"capitals":       strings.NewReplacer("daily", "Daily", "contributor", "Contributor").Replace(clean),
		"prompt in full": clean + `    prompt: .\.harness\roles\docs.md`,
		"merge key":      strings.Replace(clean, "max_turns: 7", "<<: {max_turns: 7}", 1),
	} {
		if got, err := load(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestFaultsNameTheFileAndTheKey(t *testing.T) {
	for text, want := range map[string]string{
		"rolez: {}":                                "manifest.yaml:1: rolez: unknown key",
		"roles:\n  qa:\n    max_turn: 3":           "manifest.yaml:3: roles.qa.max_turn: unknown key",
		"roles: [qa]":                              "roles: expected `key: value`",
		"roles: {qa: {endpoint: http://x}}":        "roles.qa.endpoint: unknown key",
		"roles: {qa: {model: gpt}}":                `roles.qa.model: "gpt" is not one of fast`,
		"roles: {qa: {trust_level: yes}}":          "roles.qa.trust_level: unknown trust level",
		"roles: {qa: {max_turns: 0}}":              "roles.qa.max_turns",
		"roles: {qa: {then: [nobody]}}":            `roles.qa.then: unknown role "nobody"`,
		"roles: {qa: {prompt: ../.env}}":           "roles.qa.prompt: must name a file under",
		"roles: {qa: {prompt: gone.md}}":           "roles.qa.prompt: .harness/gone.md: file does not exist",
		"roles: {qa: {schedule: '@every 1s'}}":     "roles.qa.schedule",
		"roles:\n  qa:\n    schedule: */5 * * * *": "manifest.yaml:3: schedule: put a value that starts with * or @ in quotes",
		"roles: {qa: {schedule: 0 0 30 2 *}}":      "never comes",
		"roles: {a/b: {}}":                         "roles.a/b: a role's name",
		"roles:\n  qa: {}\n  qa: {}":               "already defined",
		"roles:\n\tqa: {}":                         "manifest.yaml: yaml: line 2",
		"name: a\n---\nname: b":                    "a second YAML document",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), ManifestPath) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestInitWritesTheBuiltInRolesAndOverwritesNothing(t *testing.T) {
	root := testenv.Repo(t, nil)
	before, err := Load(t.Context(), tree.Tree{Root: root})
	testenv.Must(t, err)
	written, _, err := Init(root, false)
	testenv.Must(t, err)
	after, err := Load(t.Context(), tree.Tree{Root: root, Commit: testenv.Commit(t, root, "Init", nil)})
	if err != nil || len(written) != 5 || before.Own || !after.Own || !reflect.DeepEqual(before.Roles, after.Roles) {
		t.Fatalf("wrote %v, and read back %+v, %v", written, after, err)
	}

	testenv.Write(t, root, map[string]string{"mine.md": "mine"})
	prompt := filepath.Join(root, ".harness/roles/qa.md")
	testenv.Must(t, os.Remove(prompt))
	testenv.Must(t, os.Symlink("../../mine.md", prompt))
	if written, kept, err := Init(root, false); err != nil || len(written) != 0 || len(kept) != 5 {
		t.Errorf("again: wrote %v, kept %v, %v", written, kept, err)
	}
	written, _, err = Init(root, true)
	if mine, _ := os.ReadFile(filepath.Join(root, "mine.md")); err != nil || len(written) != 5 || string(mine) != "mine" {
		t.Errorf("forced: wrote %v, %v, and the link's target holds %q", written, err, mine)
	}
}

func TestAMisnamedManifestIsNotIgnored(t *testing.T) {
	for _, name := range []string{".harness/Manifest.yaml", ".harness/manifest.yml", ".harness/MANIFEST.YML", ".Harness/manifest.yaml"} {
		root := testenv.Repo(t, map[string]string{name: "roles: {}"})
		_, inTree := Load(t.Context(), tree.Tree{Root: root})
		_, inCommit := Load(t.Context(), tree.Tree{Root: root, Commit: "HEAD"})
		_, _, atInit := Init(root, false)
		for _, err := range []error{inTree, inCommit, atInit} {
			if err == nil || !strings.Contains(err.Error(), name+" must be named "+ManifestPath) {
				t.Errorf("%s gave %v", name, err)
			}
		}
	}
}
