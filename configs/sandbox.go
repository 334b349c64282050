package configs

// Sandbox configures the isolated profile.
type Sandbox struct{}

func (Sandbox) validate() error { return nil }
