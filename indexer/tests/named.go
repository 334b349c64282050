package tests

// IsNamedLikeTest reports whether some runner takes a file with this path for a test.
func IsNamedLikeTest(file string) bool { return isNamedLikeTest(file) }
