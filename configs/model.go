package configs

// Model names the model endpoint.
type Model struct{}

func (Model) validate() error { return nil }
