package truth

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A maker finds the truth for one language.
type maker struct {
	programs   []string // that it starts
	extensions []string // of the files that it reads
	find       func(ctx context.Context, c checkout, f *facts) error
}

var makers = map[string]maker{}

// Languages lists the languages that Make knows.
func Languages() []string { return slices.Sorted(maps.Keys(makers)) }

// Programs lists what must be installed to make a language's truth.
func Programs(language string) []string { return makers[language].programs }

// Make finds the truth of a checkout with the tools of its language. Some of them build or run the code.
func Make(ctx context.Context, language, dir string) (*Truth, error) {
	m, ok := makers[language]
	if !ok {
		return nil, fmt.Errorf("no truth can be made for %q, only for %s", language, strings.Join(Languages(), ", "))
	}
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	var c checkout
	if c.root, err = filepath.EvalSymlinks(root); err != nil {
		return nil, err
	}
	if c.files, err = sourceFiles(c.root, m.extensions); err != nil {
		return nil, err
	}
	if c.scratch, err = os.MkdirTemp("", "mars-truth-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(c.scratch)
	f := newFacts()
	if err := m.find(ctx, c, f); err != nil {
		return nil, err
	}
	t := f.truth()
	if len(t.Calls) == 0 {
		return nil, fmt.Errorf("%s has no calls in %s", dir, language)
	}
	return t, nil
}

// checkout is the code that a maker looks at.
type checkout struct {
	root    string
	files   []string // of the language, from the root
	scratch string   // a folder for what the tools write
}

// sourceFiles leaves out hidden folders and installed packages.
func sourceFiles(root string, extensions []string) (files []string, _ error) {
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && (entry.Name()[0] == '.' || entry.Name() == "node_modules"):
			return fs.SkipDir
		case entry.Type().IsRegular() && slices.Contains(extensions, filepath.Ext(path)):
			files = append(files, path)
		}
		return nil
	})
	return files, err
}

// relative returns the path from the root of a file, if it is one of the checkout's.
func (c checkout) relative(file string) (string, bool) {
	path := filepath.ToSlash(strings.TrimPrefix(filepath.Clean(file), c.root+string(filepath.Separator)))
	return path, slices.Contains(c.files, path)
}

func (c checkout) lines(path string) ([]string, error) {
	text, err := os.ReadFile(filepath.Join(c.root, path))
	return strings.Split(string(text), "\n"), err
}

// run starts a program at the root, with the list of files as its input, and returns what it printed.
func (c checkout) run(ctx context.Context, program string, args ...string) (string, error) {
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = c.root, strings.NewReader(strings.Join(c.files, "\n")), &complaints
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", program, err, &complaints)
	}
	return string(output), nil
}

// scripted returns a maker whose work is done by a script, which reads the list of files and prints facts.
func scripted(interpreter, name, script string, extensions ...string) maker {
	find := func(ctx context.Context, c checkout, f *facts) error {
		file := filepath.Join(c.scratch, name)
		if err := os.WriteFile(file, []byte(script), 0o600); err != nil {
			return err
		}
		output, err := c.run(ctx, interpreter, file)
		if err != nil {
			return err
		}
		return f.read(output)
	}
	return maker{programs: []string{interpreter}, extensions: extensions, find: find}
}
