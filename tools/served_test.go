package tools

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"mars/configs"
	"mars/indexer/cross"
	"mars/internal/home"
	"mars/internal/testenv"
	"mars/protocol"
)

func openTestFleet(t *testing.T) *Fleet {
	fleet, err := OpenFleet(Options{
		Gates: Gates{Profile: protocol.ProfileObserver, Trust: protocol.TrustObserver},
		Home:  home.Home{Dir: testenv.Dir(t)}, Config: configs.Default(),
	}, nil)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, fleet.Close()) })
	return fleet
}

func libraryAndUser(t *testing.T) []cross.Repo {
	return []cross.Repo{
		{ID: "lib-1", Name: "lib", Root: testenv.Repo(t, map[string]string{
			"go.mod": "module example.com/lib\n", "add.go": "package lib\n\nfunc Add() {}\n",
		})},
		{ID: "app-1", Name: "app", Root: testenv.Repo(t, map[string]string{
			"go.mod": "module example.com/app\n", "main.go": "package main\n\nimport \"example.com/lib\"\n\nfunc main() { lib.Add() }\n",
		})},
	}
}

func TestTheRepoArgumentIsOfferedOnlyAmongSeveral(t *testing.T) {
	fleet, repos := openTestFleet(t), []cross.Repo{{ID: "a-1", Name: "a", Root: "/a"}, {ID: "a-2", Name: "a", Root: "/b/a"}}
	for _, tool := range All() {
		if _, offered := fleet.Serving(repos[:1]).Schema(tool).Properties[repoArgument]; offered {
			t.Errorf("%s takes a repo where one is served", tool.Name)
		}
		schema := fleet.Serving(repos).Schema(tool)
		if text := schema.Properties[repoArgument].Description; !strings.Contains(text, "a-1, a-2") {
			t.Errorf("%s does not tell two repos of one name apart: %q", tool.Name, text)
		}
		if slices.Contains(schema.Required, repoArgument) == (tool.across != nil) {
			t.Errorf("%s requires %v", tool.Name, schema.Required)
		}
	}
}

func TestTheRepoArgumentChoosesWhereAToolRuns(t *testing.T) {
	repos := libraryAndUser(t)
	served := openTestFleet(t).Serving(repos)
	testenv.Write(t, repos[0].Root, map[string]string{"add.go": "package lib\n\nfunc Add() { println() }\n"})
	for _, c := range [][3]string{
		{"code_trace", `{"symbol":"Add"}`, "app:main.go:5 main.main calls it"},
		{"code_trace", `{"symbol":"Add","repo":"*"}`, `"repo":"app","to_repo":"lib"`},
		{"code_trace", `{"symbol":"lib:add.go:3","repo":"lib"}`, "inbound: none known"},
		{"code_search", `{"query":"main","repo":"app-1"}`, `"repo":"app"`},
		{"code_snippet", `{"symbol":"main","repo":null}`, "app:main.go:5-5"},
		{"code_impact", `{}`, "other repos reached from lib (1)"},
		{"code_impact", `{"paths":["main.go"]}`, "none known to be reached from app"},
		{"code_impact", `{"paths":["lib:go.mod"]}`, "app (candidate)"},
		{"code_impact", `{"paths":["go.mod"],"changed_repo":"app"}`, "reached from app"},
		{"code_impact", `{"paths":["go.mod"]}`, "error: it is not clear which repo the change is in"},
		{"code_index", `{}`, "2 repos with 4 files"},
		{"file_read", `{"path":"add.go","repo":"lib"}`, "println"},
		{"file_read", `{"path":"add.go"}`, `"repo" must name one repo for this tool: app, lib`},
		{"file_read", `{"path":"add.go","repo":"*"}`, `"repo" must name one repo`},
		{"code_search", `{"query":"x","repo":"other"}`, `no served repo is named "other"`},
		{"code_search", `{"query":"x","repo":["lib"]}`, "must be one string"},
		{"file_write", `{"path":"x","content":"","repo":"lib"}`, "is refused"},
	} {
		call, _ := served.Call(t.Context(), c[0], json.RawMessage(c[1])) // the output tells of an error
		if result, _ := json.Marshal(call.Result); !strings.Contains(call.Output+string(result), c[2]) {
			t.Errorf("%s %s does not give %q:\n%s\n%s", c[0], c[1], c[2], call.Output, result)
		}
	}
}

func TestAFleetKeepsFewSessionsOpen(t *testing.T) {
	fleet := openTestFleet(t)
	repoNumbered := func(i int) cross.Repo {
		return cross.Repo{ID: fmt.Sprint(i), Name: fmt.Sprint(i), Root: testenv.Dir(t)}
	}
	busy, release, err := fleet.session(repoNumbered(-1))
	testenv.Must(t, err)
	defer release()
	for i := range 3 * maxIdleSessions {
		_, err := fleet.Serving([]cross.Repo{repoNumbered(i)}).Call(t.Context(), "file_search", json.RawMessage(`{"pattern":"*"}`))
		testenv.Must(t, err)
	}
	if _, err := busy.files.Stat("."); err != nil || len(fleet.sessions) != maxIdleSessions {
		t.Errorf("%d sessions are open, and the one in use gives %v", len(fleet.sessions), err)
	}
}
