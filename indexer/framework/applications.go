package framework

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang"
)

// applications finds the doors of C#, Ruby and PHP by the words that open them. Their routes are not read, so a test at
// such a door depends on all the code of its language.
type applications struct{}

// A sign is some words, and what a line that holds one of them may run.
type sign struct {
	language string
	inTests  bool // only there, and in what serves them
	// Either reach is set, or door says how a test gets to the code of every language.
	reach Reach
	door  string
	words []string
}

var signs = []sign{
	{language: "csharp", reach: AnyCode, words: strings.Fields(`WebApplicationFactory TestServer Application.CreateBuilder( CreateSlimBuilder(
		CreateDefaultBuilder( CreateApplicationBuilder( HostBuilder( BuildServiceProvider( ContainerBuilder( DistributedApplication`)},
	{language: "csharp", inTests: true, reach: AnyCode, words: strings.Fields("Bunit AlbaHost TestClusterBuilder")},
	{language: "csharp", reach: AnyClass, words: strings.Fields(`.Assembly) .Assembly, .Assembly; .Assembly] Assembly()) Assembly(),
		Assembly(); GetAssemblies( GetTypes( ExportedTypes DefinedTypes FromAssembl Assembly.Load .Migrate( .MigrateAsync(`)},
	{language: "csharp", inTests: true, door: startsProcess, words: strings.Fields("Process.Start ProcessStartInfo StartInfo. CliWrap")},
	{language: "csharp", inTests: true, door: drivesBrowser, words: strings.Fields("OpenQA.Selenium Microsoft.Playwright PuppeteerSharp")},
	{language: "csharp", reach: NativeCode, words: strings.Fields("LibraryImport( NativeLibrary.")},

	{language: "ruby", inTests: true, reach: AnyCode, words: strings.Fields(`config/environment config/application rails/test_help
		rspec/rails Rails.application Rails::Application Combustion Rack::Test rack/test Rack::Builder.parse_file hanami/prepare
		hanami/boot Dry::System Rake::Task Rake.application`)},
	{language: "ruby", reach: AnyCode, words: strings.Fields("ERB.new Erubi:: Tilt.new Tilt[ Haml:: Slim:: Sinatra::Base Roda")},
	{language: "ruby", reach: AnyClass, words: strings.Fields("ActiveRecord::Base Sequel::Model Mongoid::Document FactoryBot Fabricator(")},
	{language: "ruby", inTests: true, door: startsProcess, words: strings.Fields("Open3 Aruba aruba/ PTY.spawn")},
	{language: "ruby", inTests: true, door: drivesBrowser, words: strings.Fields("driven_by Capybara Selenium Watir Ferrum js:")},
	{language: "ruby", reach: NativeCode, words: strings.Fields("create_makefile create_rust_makefile FFI::Library Fiddle")},

	{language: "php", inTests: true, reach: AnyCode, words: strings.Fields(`Illuminate\Foundation\Testing Orchestra\Testbench bootstrap/app.php
		Pest\Laravel FrameworkBundle\Test bootKernel( Slim\App AppFactory:: Codeception Behat\`)},
	{language: "php", reach: AnyCode, words: strings.Fields(`ContainerBuilder( DI\Container( Twig\Environment Smarty( Latte\Engine`)},
	{language: "php", inTests: true, door: startsProcess, words: strings.Fields(`Component\Process`)},
	{language: "php", inTests: true, door: drivesBrowser, words: strings.Fields(`Laravel\Dusk Component\Panther Facebook\WebDriver
		Behat\Mink`)},
	{language: "php", reach: NativeCode, words: strings.Fields("FFI::")},
}

func (applications) Applies(f *File) bool {
	return f.Flags&graph.Config == 0 && slices.ContainsFunc(signs, func(s sign) bool { return s.language == f.family })
}

func (applications) Read(f *File) {
	server := sign{f.family, true, "", "sends a request to a running server", []string{"//localhost:", "//127.0.0.1:"}}
	for _, s := range append(slices.Clip(signs), server) {
		if s.language != f.family || s.inTests && !f.servesTests() {
			continue
		}
		for _, word := range s.words {
			for _, line := range f.linesWith(word) {
				if at := f.site(line); s.door != "" {
					f.export(doorsKey, door{at, s.door})
				} else {
					Note(f.Facts, s.reach, at.Symbol, line)
				}
			}
		}
	}
}

// linesWith lists the lines that hold a word, but for those that are only a comment.
func (f *File) linesWith(word string) (lines []int) {
	if !f.mentions(word) {
		return nil
	}
	number := 0
	for line := range bytes.Lines(f.src) {
		number++
		start := string(line[len(line)-len(bytes.TrimLeft(line, " \t")):])
		isComment := strings.HasPrefix(start, "//") || strings.HasPrefix(start, "# ") || strings.HasPrefix(start, "* ")
		if !isComment && bytes.Contains(line, []byte(word)) {
			lines = append(lines, number)
		}
	}
	return lines
}

// NoteProcess records that a line of a test starts a command, of which a literal start is known, unless that is a system tool.
func NoteProcess(facts *lang.Facts, symbol int32, line int, command string) {
	program, _, _ := strings.Cut(command, " ")
	isTool := slices.Contains(systemTools, program) && !strings.ContainsAny(command, "|;&`$")
	if facts.Flags&(graph.TestFile|graph.TestSupport) != 0 && !isTool {
		value, _ := json.Marshal(door{site{symbol, line}, startsProcess}) // it holds only strings and numbers
		facts.Export(doorsKey, value)
	}
}
