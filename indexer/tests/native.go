package tests

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// nativeTest builds and runs all of a C or C++ project's tests: only its build knows which program
// a file goes into.
func nativeTest(repo fs.FS, tests []Test) (commands []string) {
	for _, t := range tests {
		for _, line := range nativeCommands(repo, t.Path) {
			if !slices.Contains(commands, line) {
				commands = append(commands, line)
			}
		}
	}
	return commands
}

// nativeCommands goes by the outermost build file above a test.
func nativeCommands(repo fs.FS, file string) []string {
	folders := strings.Split(file, "/")
	for i := range folders {
		dir := path.Join(".", path.Join(folders[:i]...))
		switch {
		case exists(repo, dir, "CMakeLists.txt"):
			return []string{command(dir, "cmake", "-B", "build"), command(dir, "cmake", "--build", "build"), command(dir, "ctest", "--test-dir", "build", "--output-on-failure")}
		case exists(repo, dir, "meson.build"):
			return []string{command(dir, "meson", "setup", "build"), command(dir, "meson", "test", "-C", "build")}
		case exists(repo, dir, "MODULE.bazel"), exists(repo, dir, "WORKSPACE"):
			return []string{command(dir, "bazel", "test", "//...")}
		case exists(repo, dir, "Makefile.am"):
			return []string{command(dir, "make", "check")}
		}
		makefile, _ := fs.ReadFile(repo, path.Join(dir, "Makefile"))
		for _, target := range []string{"test", "check"} {
			if strings.Contains("\n"+string(makefile), "\n"+target+":") {
				return []string{command(dir, "make", target)}
			}
		}
	}
	return nil
}
