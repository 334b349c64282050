package tests

import (
	"path"

	"mars/internal/lazy"
)

// This file holds what RSpec and Minitest share.

// rubyProject returns the closest folder above a file that has a gem's or an application's settings.
func (t *tree) rubyProject(file string) (string, bool) {
	return t.nearest(path.Dir(file), "Gemfile", "gems.rb", ".rspec", "Rakefile")
}

// bundled starts a program through Bundler, if the project uses that.
func (t *tree) bundled(dir string, program ...string) []string {
	if t.has(dir, "Gemfile", "gems.rb") {
		return append([]string{"bundle", "exec"}, program...)
	}
	return program
}

// rubyProjectMentions reports whether a test, its helper or its project's list of gems holds any of the words.
func (t *tree) rubyProjectMentions(dir, test string, words ...string) bool {
	files := append(t.matching(dir, "*.gemspec"), "Gemfile", "gems.rb", "spec/spec_helper.rb", "test/test_helper.rb", "test/helper.rb")
	for _, name := range append(files, below(dir, test)) {
		for _, word := range words {
			if t.contains(path.Join(dir, name), word) {
				return true
			}
		}
	}
	return false
}

var rubyCase = lazy.Regexp(`(?m)^[^#\n]*\b(?:def test_|(?:test|it|its|specify|scenario|example|should|it_behaves_like)[ ({])`)

// passOverEmptyFiles counts a file that declares no test as run. Rails's generators write many.
func (x *execution) passOverEmptyFiles() {
	if x.exitCode != 0 && len(x.results) == 0 { // some file did not load
		return
	}
	for _, t := range x.Tests {
		x.ran[t.Path] = x.ran[t.Path] || !rubyCase().Match(x.tree.read(t.Path))
	}
}
