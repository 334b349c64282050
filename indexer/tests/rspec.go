package tests

import (
	"cmp"
	"strings"
)

type rspec struct{}

func (rspec) traits() traits {
	return traits{
		name: "rspec", extensions: ".rb", testFiles: []string{"**/*_spec.rb"}, markers: []string{".rspec"},
		command: `(^|[ /])rspec `, buildError: `An error occurred while loading|While loading `,
	}
}

// claim leaves a spec to Minitest, which has that style too, if only Minitest is in sight.
func (rspec) claim(t *tree, file string) (string, bool) {
	dir, _ := t.rubyProject(file)
	isSpec := strings.HasSuffix(file, "_spec.rb") || below(dir, file) == ".rspec"
	return dir, isSpec && (t.has(dir, ".rspec") || t.rubyProjectMentions(dir, file, "rspec", "RSpec") ||
		!t.rubyProjectMentions(dir, file, "minitest"))
}

func (rspec) plan(t *tree, s suite) []Invocation {
	return []Invocation{s.invocation(t.bundled(s.dir, "rspec"))}
}

// prepare names the console's format too, since any format on the command line replaces those in .rspec.
func (rspec) prepare(x *execution) error {
	x.Options = append(x.Options, "--format", "progress", "--format", "json", "--out", x.reportFile())
	return nil
}

// read takes each example's file from its id. The report's own field names the file that shares it.
func (rspec) read(x *execution) error {
	var report struct {
		Examples []struct {
			ID, Status string
			Name       string  `json:"full_description"`
			Seconds    float64 `json:"run_time"`
			Pending    string  `json:"pending_message"`
			Exception  struct{ Class, Message string }
		}
	}
	if err := x.readJSON(&report); err != nil {
		return err
	}
	statuses := map[string]Status{"passed": Passed, "pending": Skipped}
	for _, e := range report.Examples {
		r := Result{Name: e.Name, Status: cmp.Or(statuses[e.Status], Failed), Output: e.Pending, Seconds: e.Seconds}
		if r.File = x.inRepo(e.ID[:max(0, strings.LastIndexByte(e.ID, '['))]); r.Status == Failed {
			r.Output = e.Exception.Class + ": " + e.Exception.Message
		}
		x.add(r)
	}
	x.passOverEmptyFiles()
	return nil
}
