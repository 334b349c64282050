package tests

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// jvmTest gives one command for each Maven module or Gradle project.
func jvmTest(repo fs.FS, tests []Test) []string {
	var commands []string
	for _, g := range byNearest(repo, tests, "pom.xml", "build.gradle", "build.gradle.kts") {
		if exists(repo, g.key, "pom.xml") {
			commands = append(commands, maven(repo, g.key, g.tests))
		} else if exists(repo, g.key, "build.gradle") || exists(repo, g.key, "build.gradle.kts") {
			commands = append(commands, gradle(repo, g.key, g.tests)...)
		}
	}
	return commands
}

// selectors returns the classes to run; with methods, each with a method if all the file's cases are
// methods of top-level classes. It returns nil if a file's classes cannot be told from its name.
func selectors(repo fs.FS, tests []Test, methods bool) (list []string) {
	_, named := namesOf(tests)
	for _, t := range tests {
		plain := func(name string) bool { return strings.Count(name, ".") == 1 && !strings.ContainsAny(name, "*[") }
		if methods && named && !slices.ContainsFunc(t.Names, func(name string) bool { return !plain(name) }) {
			list = append(list, t.Names...)
			continue
		}
		class, _, _ := strings.Cut(path.Base(t.Path), ".")
		source, _ := fs.ReadFile(repo, t.Path)
		if t.Language == "kotlin" && (strings.Count("\n"+string(source), "\nclass ") != 1 || !strings.Contains(string(source), "class "+class)) {
			return nil
		}
		list = append(list, class+"*") // and the classes nested in it
	}
	return list
}

// maven builds the modules that this one needs, from the outermost of the POMs above it.
func maven(repo fs.FS, module string, tests []Test) string {
	root := module
	for dir := module; dir != "."; {
		if dir = path.Dir(dir); exists(repo, dir, "pom.xml") {
			root = dir
		}
	}
	words := []string{wrapperOr(repo, root, "mvnw", "mvn"), "test"}
	if root != module {
		words = append(words, "-pl", relative(root, module), "-am", "-Dsurefire.failIfNoSpecifiedTests=false")
	}
	// Older versions of Surefire take no list of methods.
	if list := selectors(repo, tests, false); list != nil {
		words = append(words, "-Dtest="+strings.Join(list, ","))
	}
	return command(root, words...)
}

func gradle(repo fs.FS, project string, tests []Test) (commands []string) {
	root, _ := nearest(repo, path.Join(project, "build.gradle"), "gradlew")
	for _, g := range groupBy(tests, func(t Test) string { return gradleTask(repo, project, t.Path) }) {
		words := []string{wrapperOr(repo, root, "gradlew", "gradle")}
		if project != root {
			words = append(words, "-p", relative(root, project))
		}
		words = append(words, g.key)
		if g.key != "allTests" && g.key != "check" { // which only gather other tasks, and take no filter
			for _, selector := range selectors(repo, g.tests, true) {
				words = append(words, "--tests", "*"+selector)
			}
		}
		commands = append(commands, command(root, words...))
	}
	return commands
}

// gradleTask goes by the source set that holds a test.
func gradleTask(repo fs.FS, project, file string) string {
	set, _, _ := strings.Cut(strings.TrimPrefix(relative(project, file), "src/"), "/")
	switch {
	case exists(repo, project, "src/main/AndroidManifest.xml"):
		return "check"
	case set == "test", set == "jvmTest":
		return set
	case exists(repo, project, "src/commonMain"), exists(repo, project, "src/commonTest"):
		return "allTests"
	case strings.HasSuffix(set, "Test"):
		return set
	}
	return "check"
}

func wrapperOr(repo fs.FS, dir, wrapper, program string) string {
	if exists(repo, dir, wrapper) {
		return "./" + wrapper
	}
	return program
}
