package tools

import (
	"slices"

	"mars/internal/failure"
	"mars/protocol"
)

// Gates decide which tools a caller may run. A tool runs only if all three admit it.
type Gates struct {
	Profile protocol.Profile
	Trust   protocol.Trust
	// Allowlist names the tools admitted. Nil admits all, and an empty list none.
	Allowlist []string
	// Job says that the gates are a role job's, which are opened in other ways than by flags.
	Job bool
	// Mirror says that the repo is a server's mirror of a remote. Each fetch resets its files, so no tool may change them.
	Mirror bool
}

// Lookup finds a tool by name.
func Lookup(name string) (*Tool, error) {
	if t := registry[name]; t != nil {
		return t, nil
	}
	return nil, failure.New(failure.NotFound, "unknown tool %q", name).Try("`mars tools list` names the tools")
}

// Admitted returns the tools that all three gates admit, by name.
func (g Gates) Admitted() []*Tool {
	return slices.DeleteFunc(All(), func(t *Tool) bool { return g.Check(t) != nil })
}

// Check returns nil, or a refusal that names each closed gate and the way to open it.
func (g Gates) Check(t *Tool) error {
	var closed, remedy string
	refuse := func(gate, byFlag, forJob string) {
		if closed != "" {
			closed, remedy = closed+" and ", remedy+", and "
		}
		if g.Job && forJob != "" {
			byFlag = forJob
		}
		closed, remedy = closed+gate, remedy+byFlag
	}
	if t.Access != ReadOnly && !g.Profile.Admits(protocol.ProfileIsolated) {
		refuse("the execution profile ("+string(g.Profile)+")",
			"use --execution-profile isolated (or host, with --acknowledge-host-execution)", "")
	}
	if t.Access != ReadOnly && g.Mirror {
		refuse("the repo being a mirror, whose next fetch would wipe any change", "work in a clone of your own", "")
	}
	if need := t.Access.trust(); !g.Trust.Admits(need) {
		refuse("the trust level ("+string(g.Trust)+")", "use --trust "+string(need),
			"have a person run `mars trust set ROLE REPO "+string(need)+"`")
	}
	if g.Allowlist != nil && !slices.Contains(g.Allowlist, t.Name) {
		refuse("the allowlist", "add it to --allowlist", "have a person add it to the role's tools in .harness/manifest.yaml")
	}
	if closed == "" {
		return nil
	}
	return failure.New(failure.Refused, "%s is refused by %s", t.Name, closed).Try("%s", remedy)
}

// trust is the least trust that admits a tool.
func (a Access) trust() protocol.Trust {
	switch a {
	case ReadOnly:
		return protocol.TrustObserver
	case Mutating:
		return protocol.TrustContributor
	default:
		return protocol.TrustAutonomous
	}
}
