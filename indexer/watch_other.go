//go:build !linux

package indexer

// reliableEvents is false outside Linux: kqueue holds every watched file open, and
// promises no order between folders, so a barrier would prove nothing.
func reliableEvents(string) bool { return false }
