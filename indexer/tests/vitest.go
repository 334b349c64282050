package tests

type vitest struct{}

func (vitest) traits() traits {
	return traits{
		name: "vitest", extensions: scriptExtensions, command: `(^|[ /])vitest `,
		testFiles: []string{"**/*.{test,spec}.*"},
	}
}

func (vitest) claim(t *tree, file string) (string, bool) { return t.claimScript(file, "vitest") }

// plan drops a script's --project, so that a file runs in whichever project has it.
func (v vitest) plan(t *tree, s suite) []Invocation {
	kept := keptOptions{
		withValue: "-c --config -r --root --environment --pool --mode --workspace --testTimeout --test-timeout",
		flags:     "--globals --dom --no-isolate --no-file-parallelism",
	}
	return configured{t, v, "vitest", kept, func(how start, s suite) Invocation {
		return how.invocation(t.bin(how.dir, "vitest", "run"), s)
	}}.plan(s)
}

func (vitest) prepare(x *execution) error {
	x.useNodeModules()
	x.Options = append(x.Options, "--reporter=default", "--reporter=json", "--outputFile.json="+x.reportFile())
	return nil
}

// read uses Jest's format, which Vitest writes too.
func (vitest) read(x *execution) error { return jest{}.read(x) }
