package configs

// Repos holds the operator's settings for single repos.
type Repos []struct{}

func (Repos) validate() error { return nil }
