package git

import (
	"context"
	"fmt"

	"mars/internal/failure"
)

// The oldest git that mars works with is 2.32.
const leastMajor, leastMinor = 2, 32

// Version returns the installed git's own description of itself. It fails if git is missing or too old.
func Version(ctx context.Context) (string, error) {
	version, err := Text(ctx, "/", "version")
	if err != nil {
		return "", failure.New(failure.Refused, "%w", err).Try("install git %d.%d or later", leastMajor, leastMinor)
	}
	var major, minor int
	if _, err := fmt.Sscanf(version, "git version %d.%d", &major, &minor); err != nil {
		return "", fmt.Errorf("read git's version from %q: %w", version, err)
	}
	if major < leastMajor || major == leastMajor && minor < leastMinor {
		return "", failure.New(failure.Refused, "%s is too old", version).Try("install git %d.%d or later", leastMajor, leastMinor)
	}
	return version, nil
}
