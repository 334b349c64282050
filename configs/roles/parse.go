package roles

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"go.yaml.in/yaml/v3"

	"mars/configs"
	"mars/internal/lazy"
	"mars/internal/tickets"
	"mars/protocol"
)

// keyError is a fault at one key of a manifest.
type keyError struct {
	line int
	key  string
	err  error
}

func (e *keyError) Error() string {
	return fmt.Sprintf("%s:%d: %s: %v", ManifestPath, e.line, e.key, e.err)
}

// parse lays a manifest's text over m.
func (m *Manifest) parse(text string) error {
	var top, extra yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(&top)
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err != nil {
		return explainSyntax(text, err)
	}
	if decoder.Decode(&extra) == nil && extra.Content[0].Tag != "!!null" {
		err = fmt.Errorf("line %d: a second YAML document", extra.Line)
	} else {
		err = eachKey(top.Content[0], m.set)
	}
	if _, located := errors.AsType[*keyError](err); err != nil && !located {
		return fmt.Errorf("%s: %w", ManifestPath, err)
	}
	return err
}

// explainSyntax says what most likely keeps a manifest from being YAML.
func explainSyntax(text string, err error) error {
	if at := regexp.MustCompile(`(?m)^[^#\n]*\bschedule: +[*@]`).FindStringIndex(text); at != nil {
		return &keyError{strings.Count(text[:at[0]], "\n") + 1, "schedule",
			errors.New(`put a value that starts with * or @ in quotes, as in "*/5 * * * *"`)}
	}
	return fmt.Errorf("%s: %w (look for a tab, a no-break space, a stray colon or a Markdown fence)", ManifestPath, err)
}

// eachKey visits a mapping's keys in order, and names the key in the error of a visit.
func eachKey(node *yaml.Node, visit func(key string, value *yaml.Node) error) error {
	var entries map[string]yaml.Node
	if node.Kind == yaml.SequenceNode || node.Kind == yaml.ScalarNode && node.Tag != "!!null" {
		return errors.New("expected `key: value` lines here")
	}
	if err := node.Decode(&entries); err != nil { // resolves aliases and merges, and refuses a doubled key
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		value := entries[key]
		err := visit(key, &value)
		if inner, ok := errors.AsType[*keyError](err); ok {
			return &keyError{inner.line, key + "." + inner.key, inner.err}
		} else if err != nil {
			return &keyError{value.Line, key, err}
		}
	}
	return nil
}

var roleName = lazy.Regexp(`^[A-Za-z0-9][\w-]{0,63}$`)

func (m *Manifest) set(key string, value *yaml.Node) (err error) {
	switch key {
	case "name":
		m.Name, err = scalar(value)
		return err
	case "roles":
		return eachKey(value, func(name string, settings *yaml.Node) error {
			if !roleName().MatchString(name) {
				return errors.New("a role's name takes letters, digits, - and _")
			}
			role, ok := m.Roles[name]
			if !ok {
				role = Role{Name: name, Trust: protocol.TrustAutonomous, MaxTurns: defaultMaxTurns, promptFile: "roles/" + name + ".md"}
			}
			err := eachKey(settings, role.set)
			m.Roles[name] = role
			return err
		})
	}
	return errors.New("unknown key; the keys are name and roles")
}

var roleKeys = []string{"prompt", "tools", "model", "agent", "trust_level", "max_turns", "schedule", "then", "tickets", "duty"}

func (r *Role) set(key string, value *yaml.Node) (err error) {
	switch {
	case !slices.Contains(roleKeys, key):
		return fmt.Errorf("unknown key; a role has %s", strings.Join(roleKeys, ", "))
	case key == "tools":
		r.Tools, err = list(value)
		return err
	case key == "then":
		r.Then, err = list(value)
		return err
	}
	text, err := scalar(value)
	if err != nil || text == "" {
		return err
	}
	switch key {
	case "prompt":
		r.promptFile, err = promptPath(text)
	case "model":
		r.Model, err = oneOf(text, configs.Tiers)
	case "agent":
		r.Agent = text
	case "trust_level":
		r.Trust, err = protocol.ParseTrust(strings.ToLower(text))
	case "max_turns":
		if r.MaxTurns, err = strconv.Atoi(text); err != nil || r.MaxTurns < 1 {
			err = fmt.Errorf("%q is not a whole number above 0", text)
		}
	case "schedule":
		r.Schedule, err = parseSchedule(text)
	case "tickets":
		r.Tickets, err = oneOf(text, []string{tickets.Backlog, tickets.InReview, noTickets})
	case "duty":
		r.Duty = text
	}
	return err
}

func scalar(node *yaml.Node) (text string, err error) {
	if node.Decode(&text) != nil {
		return "", errors.New("expected a single value")
	}
	return strings.TrimSpace(text), nil
}

// list takes a YAML list, or names separated by commas or spaces. It is never nil.
func list(node *yaml.Node) ([]string, error) {
	items := []string{}
	if text, err := scalar(node); err == nil {
		return append(items, strings.Fields(strings.ReplaceAll(text, ",", " "))...), nil
	}
	if node.Decode(&items) != nil {
		return nil, errors.New("expected a list of names")
	}
	return items, nil
}

func oneOf(text string, valid []string) (string, error) {
	if lower := strings.ToLower(text); slices.Contains(valid, lower) {
		return lower, nil
	}
	return "", fmt.Errorf("%q is not one of %s", text, strings.Join(valid, ", "))
}

// promptPath gives a prompt's path from .harness, whether or not it was written with that folder.
func promptPath(text string) (string, error) {
	name := strings.TrimPrefix(path.Clean(strings.ReplaceAll(text, `\`, "/")), Dir+"/")
	if !filepath.IsLocal(name) || strings.Contains(name, "\n") {
		return "", fmt.Errorf("must name a file under %s/", Dir)
	}
	return name, nil
}

func parseSchedule(text string) (cron.Schedule, error) {
	spec := strings.ToLower(text)
	if word := strings.TrimPrefix(spec, "@"); slices.Contains([]string{"hourly", "daily", "weekly", "monthly"}, word) {
		spec = "@" + word
	} else if strings.ContainsAny(spec, "@=") { // an interval has no fixed times, and a zone is not UTC
		spec = ""
	}
	schedule, err := cron.ParseStandard("CRON_TZ=UTC " + spec)
	if err != nil {
		return nil, fmt.Errorf("%q is neither five cron fields (weekdays 0-6) nor hourly, daily, weekly or monthly", text)
	}
	if schedule.Next(time.Now()).IsZero() {
		return nil, fmt.Errorf("%q names a day that never comes", text)
	}
	return schedule, nil
}
