package lsp

import (
	"context"
	"path"
)

// kotlin holds what the two Kotlin servers share. Neither is inert: both run Gradle or Maven.
func kotlin(install string, command ...string) *server {
	return &server{
		name: command[0], language: "kotlin", command: command, languages: speaking("kotlin", ".kt", ".kts"),
		install: install, maturity: Alpha,
		markers:   []string{"build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle", "pom.xml"},
		workspace: gradleRoot,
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
	s.prepare = func(_ context.Context, l *launch) error {
		// With no storagePath, it keeps its database in memory.
		l.initial, l.sections = "null", `{"kotlin": {"indexing": {"enabled": false}}}`
		return nil
	}
	return s
}
