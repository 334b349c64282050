package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMain puts this test binary on PATH as mars, for scripts and for tests that start processes.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"mars": main})
}

// scriptCommands holds the commands that scripts may use beside testscript's own. Test files add theirs from init.
var scriptCommands = map[string]func(ts *testscript.TestScript, neg bool, args []string){
	// gitrepo DIR makes DIR a git repo with all its files in one commit.
	"gitrepo": func(ts *testscript.TestScript, _ bool, args []string) {
		for _, command := range [][]string{{"init", "-q", "-b", "main"}, {"add", "-A"}, {"commit", "-q", "--allow-empty", "-m", "First"}} {
			ts.Check(ts.Exec("git", append([]string{"-C", ts.MkAbs(args[0])}, command...)...))
		}
	},
	// exits CODE PROGRAM ARGS... runs a program and checks its exit code.
	"exits": func(ts *testscript.TestScript, _ bool, args []string) {
		got := "exit status 0"
		if err := ts.Exec(args[1], args[2:]...); err != nil {
			got = err.Error()
		}
		if got != "exit status "+args[0] {
			ts.Fatalf("got %s, want exit status %s", got, args[0])
		}
	},
}

// TestScripts runs testdata/script. The home is $WORK/home, so a script keeps its repos in folders beside it.
// The condition [need:PROGRAM] is false where the program is missing, and fails the test in CI.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  filepath.Join("testdata", "script"),
		Cmds: scriptCommands,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			for _, who := range []string{"AUTHOR", "COMMITTER"} {
				env.Setenv("GIT_"+who+"_NAME", "test")
				env.Setenv("GIT_"+who+"_EMAIL", "test@example.com")
			}
			return nil
		},
		Condition: func(condition string) (bool, error) {
			program, ok := strings.CutPrefix(condition, "need:")
			if !ok {
				return false, fmt.Errorf("unknown condition %q", condition)
			}
			_, err := exec.LookPath(program)
			if os.Getenv("CI") != "" {
				return true, err
			}
			return err == nil, nil
		},
	})
}
