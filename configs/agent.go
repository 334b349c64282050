package configs

// Agent bounds a role job.
type Agent struct{}

func (Agent) validate() error { return nil }
