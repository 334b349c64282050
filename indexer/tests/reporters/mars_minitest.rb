# frozen_string_literal: true

# Writes a line of JSON for each test of Minitest to the file in MARS_MINITEST_REPORT.
#
# Ruby loads this before Bundler has chosen any gem's version, so it requires nothing, and waits for Minitest to be defined.
module MarsMinitest
  class << self
    #: () -> void
    def install
      @report = ENV.delete("MARS_MINITEST_REPORT") # a Minitest that a test starts must not write there
      return unless @report

      File.write(@report, "", mode: "a")
      Minitest::CompositeReporter.prepend(self)
    end

    #: (String, String, String, String, Float) -> void
    def write(class_name, test, status, output, seconds)
      fields = { file: file_of(class_name, test), name: "#{class_name}##{test}", status: status, output: output }
      text = fields.map { |key, value| "\"#{key}\":#{quote(value)}" }.join(",")
      File.write(@report, "{#{text},\"seconds\":#{format('%.6f', seconds)}}\n", mode: "a")
    end

    private

    # A test that a class inherits or includes counts for the file of that class.
    #: (String, String) -> String
    def file_of(class_name, test)
      @classes ||= Minitest::Runnable.runnables.group_by(&:name)
      suite = @classes.fetch(class_name).find { |candidate| candidate.method_defined?(test) }
      method = suite.instance_method(test)
      place = Object.const_source_location(class_name) if method.owner != suite && class_name.match?(/\A[A-Z][\w:]*\z/)
      File.expand_path((place || method.source_location).first, START)
    rescue StandardError
      ""
    end

    #: (String) -> String
    def quote(text)
      valid = text.dup.force_encoding("UTF-8").scrub
      "\"#{valid.gsub(/["\\\x00-\x1f]/) { |character| format('\\u%04x', character.ord) }}\""
    end
  end

  START = Dir.pwd

  #: (Class, String) -> void
  def prerecord(suite, test)
    MarsMinitest.write(suite.respond_to?(:name) ? suite.name.to_s : suite.to_s, test.to_s, "started", "", 0.0)
    super
  end

  #: (Minitest::Result) -> void
  def record(result)
    status = result.passed? ? "passed" : "failed"
    output = result.failures.map(&:message).join("\n")
    MarsMinitest.write(result.klass.to_s, result.name.to_s, result.skipped? ? "skipped" : status, output, result.time.to_f)
    super
  end

  watcher = TracePoint.new(:end) do |event|
    next unless Module.instance_method(:name).bind(event.self).call == "Minitest::CompositeReporter"

    watcher.disable
    install
  end
  watcher.enable
end
