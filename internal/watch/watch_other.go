//go:build !linux

package watch

// Folders is always blind outside Linux, because kqueue would hold every watched file open.
type Folders struct{}

// New returns a set that watches nothing.
func New() *Folders { return &Folders{} }

// Add returns ErrBlind.
func (*Folders) Add(string) error { return ErrBlind }

// Events returns ErrBlind.
func (*Folders) Events() (uint64, error) { return 0, ErrBlind }

// Close does nothing.
func (*Folders) Close() {}
