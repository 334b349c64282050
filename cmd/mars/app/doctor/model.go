package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"mars/configs"
	"mars/internal/failure"
	"mars/worker/model"
)

// wellKnownKeys lists the variables in which providers' own tools look for a key. mars never reads
// a key from them unasked, because that would send a repo's code to a host that nobody named.
var wellKnownKeys = []struct{ variable, endpoint, model string }{
	{"ANTHROPIC_API_KEY", "https://api.anthropic.com/v1", "claude-sonnet-5-5"},
	{"OPENAI_API_KEY", "https://api.openai.com/v1", "gpt-6.2-sol"},
}

// models asks each distinct endpoint for its list of models, which costs no tokens.
func (in Installation) models(ctx context.Context) (checks []Check) {
	var seen []configs.Endpoint
	for _, tier := range append([]string{""}, configs.Tiers...) {
		settings, err := in.Config.ModelFor(tier)
		if slices.Contains(seen, settings.Endpoint) {
			continue
		}
		seen = append(seen, settings.Endpoint)
		name := strings.TrimSpace("model " + tier)
		if err != nil {
			checks = append(checks, adviseModel(name, err)...)
		} else {
			checks = append(checks, probeModel(ctx, name, settings)...)
		}
	}
	return checks
}

// adviseModel gives the settings that would put each key in the environment to use.
func adviseModel(check string, missing error) (checks []Check) {
	for _, known := range wellKnownKeys {
		if os.Getenv(known.variable) != "" {
			checks = append(checks, fault(check, Warn, failure.New(failure.Refused, "%w, but %s is set", missing, known.variable).
				Try(`export MARS_MODEL_ENDPOINT=%s MARS_MODEL_NAME=%s MARS_MODEL_API_KEY="$%s"`, known.endpoint, known.model,
					known.variable))...)
		}
	}
	if checks == nil {
		return fault(check, Warn, missing)
	}
	return checks
}

func probeModel(ctx context.Context, check string, settings configs.Model) []Check {
	catalog, err := model.New(settings).Catalog(ctx)
	if e, ok := errors.AsType[*model.Error](err); ok {
		if e.Kind == model.Rejected && !e.Unauthorized() {
			return fault(check, Warn, failure.New(failure.Refused, "no list of models: %w", e).
				Try("check the path in model.endpoint; some servers have no such list"))
		}
		return fault(check, Fail, failure.New(failure.Refused, "%w", e).Try("%s", e.Remedy()))
	}
	if catalog.Chosen == nil {
		const most = 8
		served := strings.Join(catalog.Names[:min(len(catalog.Names), most)], ", ")
		if len(catalog.Names) > most {
			served += fmt.Sprintf(" and %d more", len(catalog.Names)-most)
		}
		return fault(check, Warn, failure.New(failure.NotFound, "model.name is %q, and the endpoint lists [%s]", settings.Name, served).
			Try("set model.name to one of them"))
	}
	size := fmt.Sprintf("make sure that it holds model.context_size (%d) tokens", settings.AssumedContextSize())
	if told := catalog.Chosen.ContextSize; told > 0 && told >= settings.ContextSize {
		size = fmt.Sprintf("it holds %d tokens", told)
	}
	checks := finding(check, OK, "the endpoint lists %s; %s; the API is %s", catalog.Chosen.Name, size, settings.ChosenAPI())
	if !settings.Price.Known() {
		checks = append(checks, finding(check, Info, "model.price is not set, so costs are unknown and cannot be limited")...)
	}
	return checks
}

// agents checks that each configured agent program is installed.
func (in Installation) agents(context.Context) (checks []Check) {
	for _, name := range slices.Sorted(maps.Keys(in.Config.Agents)) {
		if path, err := exec.LookPath(in.Config.Agents[name].Command[0]); err != nil {
			checks = append(checks, fault("agent "+name, Fail, failure.New(failure.NotFound, "%w", err).
				Try("install it, or mend agents.%s.command", name))...)
		} else {
			checks = append(checks, finding("agent "+name, OK, "%s", path)...)
		}
	}
	return checks
}
