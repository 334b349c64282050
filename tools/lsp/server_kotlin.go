package lsp

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
)

// kotlin holds what the two Kotlin servers share. Neither is inert: both run Gradle or Maven.
func kotlin(install string, command ...string) *server {
	return &server{
		name: command[0], language: "kotlin", command: command, languages: speaking("kotlin", ".kt", ".kts"),
		install: install, maturity: Alpha,
		markers:   []string{"build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle", "pom.xml"},
		workspace: gradleRoot, doubt: kotlinDoubt,
	}
}

// gradleRoot follows Gradle's rule: a build starts at the nearest settings file.
func gradleRoot(root, dir string) string {
	for _, folder := range upwards(dir) {
		if settings := firstMatch(root, folder, []string{"settings.gradle.kts", "settings.gradle"}); settings != "" {
			return path.Dir(settings)
		}
	}
	return dir
}

// kotlinLSP is JetBrains' server. It has no signal but its progress, and initialize can wait on Gradle.
func kotlinLSP() *server {
	return kotlin("install JetBrains' kotlin-lsp, or the community's kotlin-language-server", "kotlin-lsp", "--stdio")
}

// kotlinCommunity compiles the whole project and then, on the same thread, checks the first
// open file. Its "Indexing" only serves completion.
func kotlinCommunity() *server {
	s := kotlin("run `conda install -c conda-forge kotlin-language-server`", "kotlin-language-server")
	s.absorb = awaitPublication
	s.ready = func(project, *signals) bool { return true }
	s.faultLog = regexp.MustCompile(`(Gradle|Maven) task failed|Could not resolve classpath`)
	s.prepare = prepareKotlinCommunity
	return s
}

func prepareKotlinCommunity(_ context.Context, l *launch) error {
	// With no storagePath, it keeps its database in memory.
	l.initial, l.sections = "null", `{"kotlin": {"indexing": {"enabled": false}}}`
	program, err := filepath.EvalSymlinks(l.Argv[0])
	if err != nil || l.options.Confine == nil {
		return err
	}
	// A classpath script of the user's takes the place of the build tool. This one gives
	// the server's own standard library, without which not even Int is known.
	installation := filepath.Dir(filepath.Dir(program))
	stdlib := firstMatch(installation, "lib", []string{"kotlin-stdlib-[0-9]*.jar"})
	if stdlib == "" {
		return nil
	}
	l.env = []string{"XDG_CONFIG_HOME=" + l.State, "KOTLIN_STDLIB=" + filepath.Join(installation, stdlib)}
	state, err := os.OpenRoot(l.State) // the sandbox can have left links in there
	if err != nil {
		return err
	}
	defer state.Close()
	return errors.Join(state.MkdirAll("kotlin-language-server", 0o700),
		state.WriteFile("kotlin-language-server/classpath", []byte("#!/bin/sh\necho \"$KOTLIN_STDLIB\"\n"), 0o700))
}

func kotlinDoubt(ctx context.Context, q *inquiry) (string, error) {
	if q.options.Confine != nil {
		return "Gradle and Maven cannot run in the sandbox's read-only tree, " +
			"so the project's dependencies are unknown; they can under the host profile", nil
	}
	return loggedDoubt(ctx, q)
}
