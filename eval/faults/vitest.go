package main

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"mars/internal/repo"
)

// runVitest reads the JSON report, because vitest's own output names a file from its project's folder and not from the root.
func (s suite) runVitest(ctx context.Context) ([]failure, error) {
	checkout, err := repo.RealPath(s.checkout)
	if err != nil {
		return nil, err
	}
	file := filepath.Join(checkout, "faults-report.json")
	defer os.Remove(file)
	if _, passed, err := s.confined(ctx, s.command+` --reporter=json --outputFile="$REPORT"`, "--setenv", "REPORT", file); err != nil || passed {
		return nil, err
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return []failure{{}}, nil //nolint:nilerr // a suite that cannot start writes no report
	}
	var report struct {
		TestResults []struct {
			Name, Status     string
			AssertionResults []struct{ FullName, Status string }
		}
	}
	if err := json.Unmarshal(text, &report); err != nil {
		return nil, err
	}
	var failures []failure
	for _, result := range report.TestResults {
		path, before := strings.TrimPrefix(result.Name, checkout+"/"), len(failures)
		for _, test := range result.AssertionResults {
			if test.Status == "failed" {
				failures = append(failures, failure{File: path, Test: test.FullName})
			}
		}
		if result.Status == "failed" && len(failures) == before {
			failures = append(failures, failure{File: path})
		}
	}
	if len(failures) == 0 {
		return []failure{{}}, nil
	}
	return failures, nil
}
