package protocol

import "strings"

// MaxUsersSymbols is the most symbols that one UsersRequest may name.
const MaxUsersSymbols = 200

// UsersRequest asks which other repos use some symbols of a leased job's repo. A worker has only that one repo.
type UsersRequest struct {
	Lease   Lease        `json:"lease"`
	Symbols []SymbolName `json:"symbols"`
}

// SymbolName names a symbol in a way that holds from one commit to the next.
type SymbolName struct {
	Path          string `json:"path"`
	QualifiedName string `json:"qualified_name"`
}

// UsersHeading starts the paragraph of a role's prompt that tells of OutsideUsers.
const UsersHeading = "Users in other repos"

// WithoutUsers returns the text of a prompt without that paragraph, for a reader who may not see those repos.
func WithoutUsers(text string) string {
	before, paragraph, found := strings.Cut(text, "\n"+UsersHeading)
	if !found {
		return text
	}
	_, after, _ := strings.Cut(paragraph, "\n\n")
	return before + "\n" + UsersHeading + ": not shown here.\n\n" + WithoutUsers(after)
}

// OutsideUsers answers a UsersRequest, from the repos that the job's submitter may see.
type OutsideUsers struct {
	// Symbols are those of the request that have users, in its order.
	Symbols []UsedSymbol `json:"symbols"`
	// Message says what could not be looked at.
	Message string `json:"message,omitempty"`
}

// UsedSymbol is a symbol, and the repos that use it, those with the most uses first.
type UsedSymbol struct {
	SymbolName
	Users []OutsideUser `json:"users"`
	// Omitted counts the repos that are not listed.
	Omitted int `json:"omitted,omitempty"`
}

// OutsideUser is a repo that uses a symbol, with the place of one use.
type OutsideUser struct {
	Repo string `json:"repo"`
	Uses int    `json:"uses"`
	Path string `json:"path"`
	Line int    `json:"line"`
}
