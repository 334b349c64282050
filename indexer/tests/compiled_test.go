package tests

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCommandsOfCompiledLanguages(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		tests []Test
		want  []string
	}{
		"cargo filters by name, and runs examples apart": {
			map[string]string{"core/Cargo.toml": ""},
			[]Test{{"core/src/a.rs", "rust", []string{"works", "doctest"}}},
			[]string{"(cd core && cargo test --tests -- works)", "(cd core && cargo test --doc)"},
		},
		"cargo picks a program under tests": {
			map[string]string{"Cargo.toml": ""},
			[]Test{{"tests/cli.rs", "rust", nil}},
			[]string{"cargo test --test=cli"},
		},
		"cargo runs everything where the manifest lists the programs": {
			map[string]string{"Cargo.toml": "[[test]]"},
			[]Test{{"tests/cli.rs", "rust", nil}},
			[]string{"cargo test"},
		},
		"maven builds what a module needs": {
			map[string]string{"pom.xml": "", "mvnw": "", "core/pom.xml": ""},
			[]Test{{"core/src/test/java/ATest.java", "java", []string{"ATest.works"}}, {"core/src/test/java/BTest.java", "java", []string{"BTest.Inner.works"}}},
			[]string{"./mvnw test -pl core -am -Dsurefire.failIfNoSpecifiedTests=false '-Dtest=ATest*,BTest*'"},
		},
		"gradle names a project and its tests": {
			map[string]string{"gradlew": "", "app/build.gradle.kts": ""},
			[]Test{{"app/src/test/kotlin/ATest.kt", "kotlin", []string{"ATest.it works"}}},
			[]string{"./gradlew -p app test --tests '*ATest.it works'"},
		},
		"gradle does not guess the classes of a Kotlin file": {
			map[string]string{"build.gradle": "", "src/test/kotlin/Tests.kt": "class A\nclass B"},
			[]Test{{"src/test/kotlin/Tests.kt", "kotlin", nil}},
			[]string{"gradle test"},
		},
		"gradle runs common tests on every platform": {
			map[string]string{"build.gradle.kts": "", "src/commonTest/kotlin/ATest.kt": ""},
			[]Test{{"src/commonTest/kotlin/ATest.kt", "kotlin", []string{"ATest.works"}}},
			[]string{"gradle allTests"},
		},
		"cmake runs once, from the top": {
			map[string]string{"CMakeLists.txt": "", "test/CMakeLists.txt": ""},
			[]Test{{"test/a_test.cc", "cpp", nil}, {"test/b_test.cc", "cpp", nil}},
			[]string{"cmake -B build", "cmake --build build", "ctest --test-dir build --output-on-failure"},
		},
		"make needs a target": {
			map[string]string{"Makefile": "all:", "lib/Makefile": "check: all"},
			[]Test{{"a_test.c", "c", nil}, {"lib/b_test.c", "c", nil}},
			[]string{"(cd lib && make check)"},
		},
		"swift filters a package's tests": {
			map[string]string{"Package.swift": ""},
			[]Test{{"Tests/A/ATests.swift", "swift", []string{"ATests.testA", "adds"}}},
			[]string{"swift test --filter 'ATests[./]testA|adds'"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, For(repoOf(c.files), c.tests)); diff != "" {
				t.Error(diff)
			}
		})
	}
}
