package tests

import (
	"encoding/json"
	"path"
	"slices"

	"github.com/joshdk/go-junit"
)

const nativeExtensions = ".c .cc .cpp .cxx .h .hh .hpp .m .mm"

// ctest builds a CMake project in its folder `build`, and runs all its tests: only the build knows which program a
// file goes into.
type ctest struct{}

func (ctest) traits() traits {
	return traits{
		name: "ctest", extensions: nativeExtensions, unit: oneProject, markers: []string{"CMakeLists.txt"},
		testFiles:  []string{"**/{*_test,test_*}.{c,cc,cpp,cxx}"},
		buildError: `:\d+: (fatal )?error: |undefined reference to`,
	}
}

func (ctest) claim(t *tree, file string) (string, bool) {
	return t.outermost(path.Dir(file), "CMakeLists.txt")
}

func (ctest) plan(_ *tree, s suite) []Invocation {
	return []Invocation{{
		Before:  [][]string{{"cmake", "-B", "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"}, {"cmake", "--build", "build"}},
		Program: []string{"ctest", "--test-dir", "build"}, Options: []string{"--output-on-failure", "--no-tests=error"},
		Tests: s.tests,
	}}
}

func (ctest) prepare(x *execution) error {
	x.Options = append(x.Options, "--output-junit", x.reportFile())
	return nil
}

// read counts a file as run if it was compiled and some test ran, since the report names programs and not files.
func (ctest) read(x *execution) error {
	if err := x.readJUnit(func(_ junit.Suite, t junit.Test) (string, string) { return "", t.Name }); err != nil {
		return err
	}
	if len(x.results) == 0 {
		return nil
	}
	data, err := readInside(x.root, path.Join(x.Dir, "build/compile_commands.json"))
	if err != nil {
		return err
	}
	var compiled []struct{ File string }
	if err := json.Unmarshal(data, &compiled); err != nil {
		return unreadable(err)
	}
	for _, t := range x.Tests {
		// A header is never compiled by itself, and a source file may be included by another.
		x.ran[t.Path] = hasExtension(t.Path, ".h .hh .hpp") || slices.ContainsFunc(compiled, func(c struct{ File string }) bool {
			file := x.inRepo(c.File)
			return file == t.Path || x.tree.contains(file, path.Base(t.Path)+`"`)
		})
	}
	return nil
}
