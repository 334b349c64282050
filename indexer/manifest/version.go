package manifest

import (
	"strings"

	"github.com/Masterminds/semver/v3"
	"golang.org/x/mod/module"

	"mars/internal/lazy"
)

// release matches the numbers of a version, and leaves what follows, such as .dev0, -SNAPSHOT or rc1.
var release = lazy.Regexp(`^v?\d+(?:\.\d+){0,2}`)

// Excludes reports whether a requirement is known to rule out a version. What cannot be compared rules out nothing.
func (q Requirement) Excludes(version string) bool {
	if q.Version == "" || version == "" {
		return false
	}
	switch {
	case q.Ecosystem == Go:
		return strings.TrimSuffix(q.Version, "+incompatible") != version && !sameCommit(q.Version, version)
	case q.Ecosystem == Maven && !strings.ContainsAny(q.Version, "[](),+") && !strings.HasPrefix(q.Version, "latest."):
		return q.Version != version
	}
	// A checkout on its way to a release counts as that release.
	checkout, err := semver.NewVersion(release().FindString(version))
	if err != nil {
		return false
	}
	allowed, err := semver.NewConstraint(q.asNPMRange())
	return err == nil && !allowed.Check(checkout)
}

// sameCommit reports whether a Go pseudo-version names the commit that `git describe` ended a version with.
func sameCommit(required, described string) bool {
	commit, err := module.PseudoVersionRev(required)
	return err == nil && strings.HasSuffix(described, commit)
}

// asNPMRange spells a range in the one notation that package semver reads.
func (q Requirement) asNPMRange() string {
	if q.Ecosystem == NPM {
		return q.Version
	}
	clauses := strings.Split(strings.ReplaceAll(q.Version, " ", ""), ",")
	for i, clause := range clauses {
		switch q.Ecosystem {
		case Python:
			clauses[i] = pythonClause(clause)
		case Maven:
			clauses[i] = mavenClause(clause, len(clauses) == 1)
		case Cargo:
			if release().MatchString(clause) && !strings.Contains(clause, "*") {
				clauses[i] = "^" + clause
			}
		}
	}
	return strings.Join(clauses, ",")
}

func pythonClause(clause string) string {
	version := strings.TrimLeft(clause, "<>=!~^")
	operator, numbers := strings.TrimSuffix(clause, version), release().FindString(version)
	switch {
	case strings.HasSuffix(version, "*"):
		return strings.Replace(clause, "==", "=", 1)
	case operator == "~=" && strings.Contains(numbers, "."): // the last number may grow
		return ">=" + numbers + "," + numbers[:strings.LastIndexByte(numbers, '.')] + ".*"
	case operator == "^" || operator == "~": // Poetry's, which are npm's
		return operator + numbers
	}
	return strings.Replace(operator, "==", "=", 1) + padded(numbers)
}

// mavenClause reads one side of a range such as [1.0,2.0), or Gradle's 1.+.
func mavenClause(clause string, alone bool) string {
	version := strings.Trim(clause, "[]()")
	switch {
	case version == "":
		return "*"
	case strings.HasSuffix(version, "+"):
		return strings.TrimSuffix(version, "+") + "*"
	case alone:
		return padded(version)
	case clause[0] == '[':
		return ">=" + padded(version)
	case clause[0] == '(' || clause[0] == ']':
		return ">" + padded(version)
	case strings.HasSuffix(clause, "]"):
		return "<=" + padded(version)
	}
	return "<" + padded(version)
}

// padded fills a version up to three numbers, since npm would read 1.2 as every 1.2.x.
func padded(version string) string {
	return version + strings.Repeat(".0", max(0, 2-strings.Count(version, ".")))
}
