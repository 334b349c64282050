package truth

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed calls.php
var callsInPHP string

func init() {
	makers["php"] = maker{programs: []string{"php", "phpunit"}, extensions: []string{".php"}, find: tracePHPUnit}
}

// tracePHPUnit runs the tests under Xdebug.
func tracePHPUnit(ctx context.Context, c checkout, f *facts) error {
	script := filepath.Join(c.scratch, "calls.php")
	if err := os.WriteFile(script, []byte(callsInPHP), 0o600); err != nil {
		return err
	}
	phpunit, err := exec.LookPath("phpunit")
	if err != nil {
		return err
	}
	// A failing test has made its calls too, so the exit code matters only if there are no facts.
	_, failure := c.run(ctx, "php", "-d", "xdebug.mode=trace", "-d", "xdebug.use_compression=0", "-d", "auto_prepend_file="+script,
		phpunit, "--do-not-cache-result")
	output, err := os.ReadFile(filepath.Join(c.scratch, "facts"))
	if err != nil {
		return errors.Join(err, failure)
	}
	return f.read(string(output))
}
