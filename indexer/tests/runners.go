package tests

// runnerFor returns the runner of a language, or nil.
func runnerFor(language string) runner {
	switch language {
	case "go":
		return goTest
	case "python":
		return pytest
	case "typescript", "javascript":
		return scriptTest
	case "rust":
		return cargoTest
	case "java", "kotlin":
		return jvmTest
	case "c", "cpp":
		return nativeTest
	case "swift":
		return swiftTest
	}
	return nil
}
