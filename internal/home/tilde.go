package home

import (
	"os"
	"path/filepath"
	"strings"
)

// ExpandTilde spells out a leading ~, for text that no shell has read: a setting, or the arguments
// in an MCP client's configuration.
func ExpandTilde(text string) string {
	if user, err := os.UserHomeDir(); err == nil && strings.HasPrefix(text+"/", "~/") {
		return user + text[1:]
	}
	return text
}

// PathFrom makes absolute a path that a file in the folder base names.
func PathFrom(base, path string) string {
	if path = ExpandTilde(path); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}
