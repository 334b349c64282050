# frozen_string_literal: true

# Runs the tests among the files named on standard input, with RSpec or Minitest, and prints the calls that those files make
# to each other, as the facts that facts.go reads.

files = $stdin.read.split("\n").to_h { |path| [File.expand_path(path), path] }
lines = Hash.new { |known, file| known[file] = File.readlines(file).map(&:scrub) }
facts = { "observed" => true }
files.each_value { |path| facts["checked\t#{path}"] = true }
output = $stdout.dup
$stdout.reopen($stderr)

# Only a call whose line spells the callee's name counts. That leaves out operators, callbacks and send.
seen = {}
trace = TracePoint.new(:call) do |event|
  next unless files.key?(event.path)

  site = caller_locations(2, 1).first
  next if site.nil? || !files.key?(site.absolute_path) || seen[[event.path, event.lineno, site.absolute_path, site.lineno]]

  seen[[event.path, event.lineno, site.absolute_path, site.lineno]] = true
  name = event.method_id.to_s
  next unless name.match?(/\A\w/) && lines[event.path][event.lineno - 1].to_s.match?(/\bdef\s+(\w+\.)?#{Regexp.escape(name)}/)

  spelt = name == "initialize" ? "new" : name.delete_suffix("=")
  next unless lines[site.absolute_path][site.lineno - 1].to_s.match?(/(?<![\w:@])#{Regexp.escape(spelt)}(?![\w?!:])/)

  id = "#{files[event.path]}:#{event.lineno}"
  facts["function\t#{id}\t#{files[event.path]}\t#{event.lineno}\t#{name}"] = true
  facts["call\t#{id}\t#{files[site.absolute_path]}\t#{site.lineno}"] = true
end

# This runs last, after the hook in which Minitest runs its tests.
at_exit do
  trace.disable
  output.puts(facts.keys.sort)
  output.flush
  exit!(0) # a failing test has made its calls too
end

$LOAD_PATH.unshift(*%w[lib test spec].map { |folder| File.expand_path(folder) })
ENV["PARALLEL_WORKERS"] = "1" # Rails would fork
specs = files.values.grep(/_spec\.rb\z/)
trace.enable
if specs.empty?
  files.keys.grep(/_test\.rb\z/).each { |file| require file }
  require "minitest/autorun"
else
  require "rspec/core"
  RSpec::Core::Runner.run(specs)
end
