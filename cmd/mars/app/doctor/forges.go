package doctor

import (
	"context"

	"mars/coordinator/forge"
)

// forges signs in to each forge. A missing token is only a warning, since a worker's host or a person's shell need not have it.
func (p Patient) forges(ctx context.Context) (checks []Check) {
	for _, server := range forge.NewServers(p.Config.Forges) {
		switch login, err := server.Self(ctx); {
		case err == nil:
			checks = append(checks, finding("forge", OK, "%s: signed in as %s", server.URL, login)...)
		case server.Settings.Token == "" && server.Settings.AppID == "":
			checks = append(checks, fault("forge", Warn, err)...)
		default:
			checks = append(checks, fault("forge", Fail, err)...)
		}
	}
	return checks
}
