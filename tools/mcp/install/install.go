// Package install adds mars to the configuration of an MCP client, and takes it out again.
//
// A client (clients.go) says where its file is, and which settings describe a server. The file is never decoded and written
// anew. A format (json.go, toml.go) finds the bytes of one setting and replaces only those, so comments, order, spacing and
// what the user added to mars's own entry all stay. A change is planned first, and saving it (file.go) is a second step.
package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"mars/internal/failure"
	"mars/internal/repo"
)

// Target is one server's entry in one client's configuration.
type Target struct {
	Client Client
	// Project is the root of the repo whose configuration holds the entry. If it is empty, the user's own does.
	Project string
	Name    string
}

// Server says how a client reaches mars: by starting Command, or at URL.
type Server struct {
	Command []string
	// InWorkspace says that Command names no repo, and is to serve the one that the client has open.
	InWorkspace bool
	// Home, if set, is the MARS_HOME of Command. Some clients do not pass their own environment on.
	Home string
	URL  string
}

// Change is a file as it is, and as it will be.
type Change struct {
	// File has its symlinks resolved.
	File          string
	before, after string
	// shown holds mars's own entry in each of the two.
	shown   [2]string
	newMode fs.FileMode
}

// format edits the text of one kind of file. A path leads from the top of the file to a setting, and starts with the two
// keys of a server's entry.
type format interface {
	// set gives a setting a value, which is written in the syntax that JSON and TOML share.
	set(text string, path []string, value string) (string, error)
	// remove takes out a setting and all below it, if it is there.
	remove(text string, path []string) (string, error)
	// isolate returns the text of a setting and all below it, and nothing of what shares its lines.
	isolate(text string, path []string) string
}

// entryDepth is the number of keys that lead to a server's entry.
const entryDepth = 2

// Add plans to create the entry, or to bring it up to date.
func (t Target) Add(server Server) (Change, error) {
	settings := t.Client.settings(server)
	return t.plan(func(f format, text string) (_ string, err error) {
		for _, s := range settings {
			if text, err = f.set(text, t.path(s.key), s.value); err != nil {
				return "", err
			}
		}
		// An entry that changes from a command to a URL, or back, must not keep the settings of both.
		other := Server{URL: "any"}
		if server.URL != "" {
			other = Server{Command: []string{"any"}, Home: "any"}
		}
		for _, stale := range t.Client.settings(other) {
			key, _, _ := strings.Cut(stale.key, ".")
			if !slices.ContainsFunc(settings, func(s setting) bool { return s.key == key }) {
				if text, err = f.remove(text, t.path(key)); err != nil {
					return "", err
				}
			}
		}
		return text, nil
	})
}

// Remove plans to take the entry out.
func (t Target) Remove() (Change, error) {
	return t.plan(func(f format, text string) (string, error) { return f.remove(text, []string{t.Client.section, t.Name}) })
}

func (t Target) path(key string) []string {
	return append([]string{t.Client.section, t.Name}, strings.Split(key, ".")...)
}

func (t Target) plan(edit func(format, string) (string, error)) (c Change, err error) {
	name, err := t.Client.file(t.Project)
	if err != nil {
		return c, err
	}
	if c.File, err = repo.RealPath(name); err != nil {
		return c, err
	}
	if root, _ := repo.RealPath(t.Project); t.Project != "" && !strings.HasPrefix(c.File, root+"/") {
		return c, failure.New(failure.Refused, "%s leads out of the repo, to %s", name, c.File).Try("remove the symlink, or use --scope user")
	}
	if c.newMode = 0o600; t.Project != "" {
		c.newMode = 0o644
	}
	data, err := os.ReadFile(c.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return c, err
	}
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return c, failure.New(failure.Refused, "%s is not UTF-8 text", name).Try("save it as UTF-8")
	}
	var f format = jsonFormat{}
	if filepath.Ext(name) == ".toml" {
		f = tomlFormat{}
	}
	c.before = string(data)
	text := strings.TrimPrefix(c.before, "\uFEFF")
	edited, err := edit(f, text)
	if err != nil {
		return c, failure.New(failure.Refused, "%s cannot be edited: %w", name, err).Try("mend the file, which is unchanged")
	}
	c.after = strings.TrimSuffix(c.before, text) + edited
	entry := []string{t.Client.section, t.Name}
	c.shown = [2]string{f.isolate(text, entry), f.isolate(edited, entry)}
	return c, nil
}

// Empty reports whether the file is already as it should be.
func (c Change) Empty() bool { return c.before == c.after }

// Lines lists the lines that go, after a "-", and those that come, after a "+". They come only from mars's own entry,
// since the text around it often holds other servers' keys.
func (c Change) Lines() []string {
	changed := []string{}
	_, hunks, _ := strings.Cut(string(diff.Diff("", []byte(c.shown[0]), "", []byte(c.shown[1]))), "\n@@")
	for line := range strings.Lines(hunks) {
		if line[0] == '-' || line[0] == '+' {
			changed = append(changed, strings.TrimRight(line, "\r\n"))
		}
	}
	return changed
}

// quote writes a string as both JSON and TOML read it.
func quote(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.ReplaceAll(strings.TrimSpace(out.String()), "\x7f", `\u007f`)
}

func quoteList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
