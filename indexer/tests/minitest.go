package tests

import (
	"path"
)

// minitest loads the test files into one Ruby, as Rake's test task does. In a Rails application it leaves that to Rails.
type minitest struct{}

const loadTestFiles = `ARGV.shift(ARGV.size).each { |file| require File.expand_path(file) }; require "minitest/autorun"`

func (minitest) traits() traits {
	return traits{
		name: "minitest", extensions: ".rb", testFiles: []string{"**/*_test.rb", "**/test/**/test_*.rb"},
		command:    `(^|[ /])rails test `,
		buildError: `\((Syntax|Load|Name|NoMethod)Error\)`,
	}
}

// claim leaves the tests of the test-unit gem to Rake.
func (minitest) claim(t *tree, file string) (string, bool) {
	dir, _ := t.rubyProject(file)
	return dir, !t.rubyProjectMentions(dir, file, "test/unit", "test-unit", "Test::Unit")
}

func (minitest) plan(t *tree, s suite) []Invocation {
	switch {
	case t.has(s.dir, "bin/rails"):
		return []Invocation{s.invocation([]string{"ruby", "bin/rails", "test"})}
	case t.contains(path.Join(s.dir, "config/application.rb"), "Rails::Application"):
		return []Invocation{s.invocation(t.bundled(s.dir, "rails", "test"))}
	}
	s.whole = false // Ruby cannot find the files by itself
	return []Invocation{s.invocation(t.bundled(s.dir, "ruby"), "-Ilib", "-Itest", "-Ispec", "-e", loadTestFiles)}
}

// prepare switches Spring off, whose server was started without the reporter.
func (minitest) prepare(x *execution) error {
	x.Env = append(x.Env,
		Var{Name: "RUBYLIB", Value: x.folder, Separator: ":"}, Var{Name: "RUBYOPT", Value: "-rmars_minitest", Separator: " "},
		Var{Name: "MARS_MINITEST_REPORT", Value: x.reportFile()}, Var{Name: "DISABLE_SPRING", Value: "1"})
	_, err := x.install("mars_minitest.rb")
	return err
}

func (minitest) read(x *execution) error {
	err := x.readEvents()
	if err == nil {
		x.passOverEmptyFiles()
	}
	return err
}
