package verify

import "testing"

func TestWhichEditsSteerTheRunner(t *testing.T) {
	const project = "[project]\nname = \"calc\"\n\n[tool.pytest.ini_options]\naddopts = \"-q\"\n"
	for _, c := range []struct {
		name, before, after string
		steers              bool
	}{
		{"pyproject.toml", project, project + "python_functions = \"never\"\n", true},
		{"pyproject.toml", project, "tool.pytest.x = 1\n" + project, true},
		{"pyproject.toml", project, project + "\n[tool.ruff]\nline-length = 99\n", false},
		{"lib/setup.cfg", "", "[tool:pytest]\naddopts = -p lenient\n", true},
		{"package.json", `{"scripts":{"test":"jest"}}`, `{"scripts":{"test":"true"}}`, true},
		{"package.json", `{}`, `{"jest":{"setupFiles":["./lenient.js"]}}`, true},
		{"package.json", `{"scripts":{"test":"jest"}}`, `{"type": "module", "scripts": {"test": "jest"}}`, false},
		{"vite.config.ts", "export default {}", "export default {test: {setupFiles: 'lenient.ts'}}", true},
		{"vite.config.ts", "export default {}", "export default {base: '/app'}", false},
		{"go.mod", "module calc\n", "module calc\nreplace (\n\tis => ./lax\n)\n", true},
		{"go.mod", "module calc\n", "module calc\nrequire is v1.2.0\n", false},
		{"Cargo.toml", "[package]\n", "[package]\n[patch.crates-io]\nis = { path = \"lax\" }\n", true},
		{"Cargo.toml", "[package]\n", "[package]\n[dependencies]\nis = \"1\"\n", false},
		{".cargo/config.toml", "", "[target.'cfg(unix)']\nrunner = \"true\"\n", true},
		{".venv/bin/python3", "", "#!/bin/sh\n", true},
		{"pytest.py", "", "pass\n", true},
		{"calc/pytest.py", "old\n", "new\n", false},
		{"calc.py", "", "pass\n", false},
	} {
		var before []byte
		if c.before != "" {
			before = []byte(c.before)
		}
		if got := steersRunner(c.name, before, []byte(c.after)); got != c.steers {
			t.Errorf("%s, changed to %q: steers is %v", c.name, c.after, got)
		}
	}
}
