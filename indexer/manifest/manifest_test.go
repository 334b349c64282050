package manifest_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"mars/indexer/manifest"
	"mars/indexer/query/querytest"
)

func read(files map[string]string, lineEnd string) (texts []string) {
	contents := manifest.Read(manifest.Tree{
		Paths: slices.Sorted(maps.Keys(files)),
		Read:  func(path string) ([]byte, error) { return []byte(strings.ReplaceAll(files[path], "\n", lineEnd)), nil },
	})
	add := func(parts ...string) {
		texts = append(texts, strings.Join(strings.Fields(strings.Join(parts, " ")), " "))
	}
	for _, p := range contents.Packages {
		add("offers", p.Name, p.Version, "in", p.Dir)
		for _, m := range p.Modules {
			add("module", m.Name, "in", m.Path)
		}
	}
	for _, q := range contents.Requirements {
		add("requires", q.Name, q.Version)
	}
	for _, file := range contents.Unreadable {
		add("cannot read", file)
	}
	return texts
}

func TestRead(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  []string
	}{
		"go": {map[string]string{
			"go.mod": "module a.com/a // the root\nrequire (\n\tb.com/b v1.2.0\n\tc.com/c v1.0.0\n\ta.com/a/tool v1.0.0\n)\n" +
				"replace c.com/c => ../c\n",
			"tool/go.mod":     "module a.com/a/tool\nnewdirective x\n",
			"testdata/go.mod": "module b.com/b\n",
			"examples/go.mod": "module demo\nrequire d.com/d v0.1.0\n",
		}, []string{
			"offers a.com/a in .", "offers a.com/a/tool in tool", "requires b.com/b v1.2.0", "requires c.com/c", "requires d.com/d",
		}},
		"npm": {map[string]string{
			"package.json": `{"name":"@a/b","version":"1.0.0","peerDependencies":{"c":">=1"},` +
				`"devDependencies":{"c":"^2","d":"workspace:*"}}`,
			"x/package.json": "{",
		}, []string{"offers @a/b 1.0.0 in .", "requires c ^2", "requires d", "cannot read x/package.json"}},
		"pyproject": {map[string]string{
			"pyproject.toml": "[project]\nname = 'My.Lib'\nversion = '1.0'\n" +
				"dependencies = ['a[x] >= 1, <2; python_version > \"3\"', 'B_c @ git+https://h/b', 'd (==1.0)']\n",
			"src/mylib/__init__.py": "", "src/mylib/sub/x.py": "", "src/single.py": "",
			"src/space/part/__init__.py": "", "tests/__init__.py": "",
			"noxfile.py": "",
		}, []string{
			"offers my-lib 1.0 in .", "module mylib in src/mylib", "module single in src/single.py", "module space.part in src/space/part",
			"requires a >= 1, <2", "requires b-c", "requires d ==1.0",
		}},
		"poetry": {map[string]string{
			"pyproject.toml": "[tool.poetry]\nname = 'six'\nversion = '2'\n[tool.poetry.dependencies]\na = '^1.2'\nb = {version = '~3'}\n",
			"six.py":         "",
		}, []string{"offers six 2 in .", "module six in six.py", "requires a ^1.2", "requires b ~3"}},
		"setuptools": {map[string]string{
			"a/setup.py":      "setup(\n  name='a',\n  version=VERSION,\n  install_requires=['x[y]>=1', \"z\"],\n)\n",
			"b/setup.cfg":     "[metadata]\nname = b\nversion = 0.2\n[options]\ninstall_requires =\n  u==1\n  v\npackages = find:\n",
			"a/a/__init__.py": "", "b/lib/b/__init__.py": "",
			"requirements.txt": "# pinned\n-r other.txt\n-e .\nw==2.0 \\\n  --hash=sha256:00\nhttps://h/x.zip\n",
		}, []string{
			"offers a in a", "module a in a/a", "offers b 0.2 in b", "module b in b/lib/b",
			"requires x >=1", "requires z", "requires u ==1", "requires v", "requires w ==2.0",
		}},
		"maven": {map[string]string{
			"pom.xml": `<?xml version="1.0" encoding="ISO-8859-1"?><project xmlns="http://maven.apache.org/POM/4.0.0">` +
				"<groupId>g</groupId><artifactId>top</artifactId><version>${revision}</version>\n" +
				"<properties><revision>2</revision><x.v>1.1</x.v></properties></project>",
			"m/pom.xml": "<project><parent><groupId>g</groupId><version>${revision}</version></parent>" +
				"<artifactId>m</artifactId><dependencies>" +
				"<dependency><groupId>h</groupId><artifactId>x</artifactId><version>${x.v}</version></dependency>\n" +
				"<dependency><groupId>${project.groupId}</groupId><artifactId>y</artifactId><version>${unknown}</version></dependency>" +
				"</dependencies></project>",
		}, []string{"offers g:top 2 in .", "offers g:m 2 in m", "requires h:x 1.1", "requires g:y"}},
		"gradle": {map[string]string{
			"settings.gradle": "rootProject.name = 'top'\n", "gradle.properties": "version=3.0\nxVersion = 1.5\n",
			"build.gradle": "group 'g'\ndependencies {\n  api \"h:x:$xVersion\"\n  // api 'h:old:1'\n" +
				"  api group: 'h', name: 'y', version: '2'\n}\n",
			"core/build.gradle.kts":     "",
			"gradle/libs.versions.toml": "[versions]\nz = '4'\n[libraries]\nz = {module = 'h:z', version.ref = 'z'}\nw = 'h:w:5'\n",
		}, []string{
			"offers g:top 3.0 in .", "offers g:core 3.0 in core", "requires h:x 1.5", "requires h:y 2", "requires h:z 4", "requires h:w 5",
		}},
		"cargo": {map[string]string{
			"Cargo.toml": "[workspace.package]\nversion = '0.4.0'\n[workspace.dependencies]\nx = '1'\n",
			"a/Cargo.toml": "[package]\nname = 'a'\nversion.workspace = true\n[dependencies]\nalias = {package = 'y', version = '2'}\n" +
				"[target.'cfg(unix)'.dev-dependencies]\nz = {path = '../../z'}\n",
		}, []string{"offers a 0.4.0 in a", "requires x 1", "requires y 2", "requires z"}},
	} {
		t.Run(name, func(t *testing.T) {
			querytest.WantSet(t, read(c.files, "\n"), c.want...)
			querytest.WantSet(t, read(c.files, "\r\n"), c.want...)
		})
	}
}

func TestExcludes(t *testing.T) {
	for _, c := range []struct{ ecosystem, required, admitted, excluded string }{
		{manifest.Go, "v1.2.0", "v1.2.0", "v1.2.0-3-g0123456789ab"},
		{manifest.Go, "v1.2.1-0.20240101000000-0123456789ab", "v1.2.0-3-g0123456789ab", "v1.2.0"},
		{manifest.NPM, "^1.2.0 || 3.x", "3.1.0", "2.0.0"},
		{manifest.NPM, "^4.0.0", "4.1.0-rc.1", "5.0.0-rc.1"},
		{manifest.Python, ">= 3.1, <4", "3.2.0.dev", "4.0"},
		{manifest.Python, "==1.2", "1.2.0", "1.2.1"},
		{manifest.Python, "==1.2.*", "1.2.9", "1.3"},
		{manifest.Python, "~=1.4", "1.9", "2.0"},
		{manifest.Python, "~=1.4.2", "1.4.7", "1.5.0"},
		{manifest.Python, ">1.2", "1.2.1", "1.2"},
		{manifest.Maven, "1.2", "1.2", "1.2-SNAPSHOT"},
		{manifest.Maven, "[1.0,2.0)", "1.9", "2.0"},
		{manifest.Maven, "(,1.0]", "1.0", "1.0.1"},
		{manifest.Maven, "1.+", "1.7", "2.0"},
		{manifest.Cargo, "0.3", "0.3.9", "0.4.0"},
		{manifest.Cargo, "1.2", "1.9.0", "2.0.0"},
		{manifest.Cargo, "=1.2.3", "1.2.3", "1.2.4"},
	} {
		q := manifest.Requirement{Ecosystem: c.ecosystem, Version: c.required}
		if got := fmt.Sprint(q.Excludes(c.admitted), q.Excludes(c.excluded), q.Excludes("")); got != "false true false" {
			t.Errorf("%s %s excludes %s, %s and an unknown version: %s", c.ecosystem, c.required, c.admitted, c.excluded, got)
		}
	}
}
