package protocol

import (
	"fmt"
	"slices"
	"strings"
)

// Profile says what a job may do to the machine that runs it.
type Profile string

// The execution profiles, from least to most authority.
const (
	ProfileObserver Profile = "observer" // no mutating tool
	ProfileIsolated Profile = "isolated" // mutating tools, with every process sandboxed
	ProfileHost     Profile = "host"     // no sandbox
)

// Profiles lists the execution profiles from least to most authority.
var Profiles = []Profile{ProfileObserver, ProfileIsolated, ProfileHost}

// ParseProfile checks the name of an execution profile.
func ParseProfile(name string) (Profile, error) { return parse("execution profile", name, Profiles) }

// Admits reports whether p grants at least the authority of need.
func (p Profile) Admits(need Profile) bool { return atLeast(Profiles, p, need) }

// Trust says what a role may do to a repo.
type Trust string

// The trust levels, from least to most authority.
const (
	TrustObserver    Trust = "observer"    // no mutating tool
	TrustContributor Trust = "contributor" // all but git_push
	TrustAutonomous  Trust = "autonomous"  // all
)

// TrustLevels lists the trust levels from least to most authority.
var TrustLevels = []Trust{TrustObserver, TrustContributor, TrustAutonomous}

// ParseTrust checks the name of a trust level.
func ParseTrust(name string) (Trust, error) { return parse("trust level", name, TrustLevels) }

// Admits reports whether t grants at least the authority of need.
func (t Trust) Admits(need Trust) bool { return atLeast(TrustLevels, t, need) }

// DefaultTrust is the trust of a role for which none is stored.
func DefaultTrust(p Profile) Trust {
	if p == ProfileIsolated {
		return TrustContributor
	}
	return TrustObserver
}

// atLeast compares two places in order. An unknown name neither admits nor is admitted.
func atLeast[T comparable](order []T, have, need T) bool {
	at := slices.Index(order, need)
	return at >= 0 && slices.Index(order, have) >= at
}

func parse[T ~string](what, name string, valid []T) (T, error) {
	if slices.Contains(valid, T(name)) {
		return T(name), nil
	}
	names := make([]string, len(valid))
	for i, v := range valid {
		names[i] = string(v)
	}
	return "", fmt.Errorf("unknown %s %q: use one of %s", what, name, strings.Join(names, ", "))
}
