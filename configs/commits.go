package configs

import (
	"fmt"
	"net/mail"
)

// Commits configures the commits that jobs make in private clones.
type Commits struct {
	Author string `mapstructure:"author"`
}

func (c Commits) validate() error {
	if address, err := mail.ParseAddress(c.Author); err != nil || address.Name == "" {
		return badValue("commits.author",
			fmt.Errorf(`%q must have the form Name <address>, with "quotes" around a name that has brackets`, c.Author))
	}
	return nil
}
