package framework

import (
	"slices"
	"strings"
)

// processes finds the tests that start a program or drive a browser. What runs there is out of the graph's
// sight, and may be any code of the repo in any language.
type processes struct{}

const (
	startsProcess = "starts a process"
	drivesBrowser = "drives a browser"
)

var (
	browserModules = []string{
		"playwright", "@playwright", "puppeteer", "selenium-webdriver", "webdriverio", "@wdio", "testcafe", "cypress", "@nuxt/test-utils",
		"github.com/chromedp/chromedp", "github.com/go-rod/rod", "github.com/playwright-community",
	}
	browserWords = []string{
		"import playwright", "from playwright", "import selenium", "from selenium", "openqa.selenium", "microsoft.playwright",
		"page.goto(", "cy.visit(", "cy.request(",
	}
	processModules = []string{"child_process", "node:child_process", "execa", "cross-spawn", "zx", "tinyexec", "shelljs", "nano-spawn"}
	// processWords are enough by themselves, in the languages whose calls are not read here.
	processWords = []string{"Process()", "popen(", "posix_spawn("}
	// systemTools run no code of the repo.
	systemTools = strings.Fields("git echo ls cat cp mv rm mkdir touch chmod ln true false sleep kill ps which uname tar zip unzip gzip " +
		"diff grep openssl ssh-keygen mkfifo")
)

func (processes) Applies(f *File) bool { return f.servesTests() }

func (processes) Read(f *File) {
	everywhere := func(how string) {
		for _, at := range f.wholeFile() {
			f.export(doorsKey, door{at, how})
		}
	}
	if slices.ContainsFunc(browserModules, f.imports) || f.mentions(browserWords...) {
		everywhere(drivesBrowser)
	}
	// The reader of Rust ties a test that uses Command to the main of each of its package's programs.
	if f.family != "rust" && !f.hasCalls() && f.mentions(processWords...) {
		everywhere(startsProcess)
	}
	imported := f.family == "javascript" && slices.ContainsFunc(processModules, f.imports) ||
		f.family == "python" && f.mentions("from subprocess import")
	seen := false
	for _, call := range f.calls {
		if program, ok := spawned(call, imported); ok {
			seen = true
			if !f.isSystemTool(program) {
				f.export(doorsKey, door{f.site(call.line), startsProcess})
			}
		}
	}
	if imported && !seen { // it is called under another name
		everywhere(startsProcess)
	}
}

// spawned reports whether a call starts a process, and returns its command. imported says that the file imports
// functions which do.
func spawned(call *expr, imported bool) (command *expr, ok bool) {
	switch {
	case call.of.named("exec") && call.named("CommandContext"):
		return call.arg(1), true
	case call.of.named("subprocess", "pexpect", "script_runner", "Bun", "Deno", "exec", "cp", "childProcess", "child_process"):
		ok = call.named("run", "call", "check_call", "check_output", "Popen", "getoutput", "getstatusoutput", "Command") || spawnsByName(call)
	case call.of.named("os"):
		ok = call.named("system", "popen", "StartProcess") || strings.HasPrefix(call.text, "exec") || strings.HasPrefix(call.text, "spawn")
	case call.named("ProcessBuilder", "create_subprocess_exec", "create_subprocess_shell", "runpytest_subprocess"):
		ok = true
	case call.named("exec") && call.of != nil:
		ok = call.of.named("getRuntime", "shell")
	case imported:
		ok = spawnsByName(call) || call.of == nil && call.named("run", "call", "check_call", "check_output", "Popen", "$", "x", "promisify")
	}
	return call.arg(0, "args"), ok
}

func spawnsByName(call *expr) bool {
	return strings.HasPrefix(call.text, "spawn") || strings.HasPrefix(call.text, "exec") && call.text != "execute" || call.text == "fork"
}

func (f *File) isSystemTool(command *expr) bool {
	words := command.items()
	return len(words) > 0 && !slices.ContainsFunc(f.texts(words[0]), func(line string) bool {
		program, _, _ := strings.Cut(line, " ")
		return !slices.Contains(systemTools, program) || strings.ContainsAny(line, "|;&`$"+hole)
	})
}
