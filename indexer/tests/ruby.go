package tests

import "path"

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
