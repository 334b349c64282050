package configs

// LSP configures the language servers.
type LSP struct{}

func (LSP) validate() error { return nil }
