package protocol

// SourceRequest asks for what a worker lacks of a leased job's source.
type SourceRequest struct {
	Lease Lease `json:"lease"`
	// Have names the packs and Git LFS objects of the repo that the worker has.
	Have []string `json:"have,omitempty"`
}

// Source answers a SourceRequest.
type Source struct {
	Commit string `json:"commit"`
	// Archive names the file to read from the coordinator.
	Archive string `json:"archive"`
}

// Work is the commits that a job made in its private clone.
type Work struct {
	Head string `json:"head"`
	// Others holds commits that Head does not reach, such as those of a side branch or a stash.
	Others []string `json:"others,omitempty"`
	// LFS is a commit whose files are the Git LFS objects that the job made. It becomes no branch.
	LFS string `json:"lfs,omitempty"`
	// Bundle names the file, a git bundle, in which the commits travel.
	Bundle string `json:"bundle"`
	// Position is set in a checkpoint, so that the next attempt can go on from there.
	Position *Position `json:"position,omitempty"`
}

// Heads lists Head, then Others.
func (w Work) Heads() []string { return append([]string{w.Head}, w.Others...) }

// Commits lists all that the bundle holds: Heads, then LFS.
func (w Work) Commits() []string {
	if w.LFS == "" {
		return w.Heads()
	}
	return append(w.Heads(), w.LFS)
}

// Position is where a clone stood when a snapshot of it was taken.
type Position struct {
	// Commit is HEAD's commit, and Ref the branch that HEAD names unless it is detached.
	Commit string `json:"commit"`
	Ref    string `json:"ref,omitempty"`
	// Tree holds the files, with their uncommitted edits.
	Tree string `json:"tree"`
	// Branches maps the full name of each branch to its commit.
	Branches map[string]string `json:"branches"`
	// Stashes lists the stashes, newest first.
	Stashes []string `json:"stashes,omitempty"`
}

// LeftOut is a file or folder that a job left in its clone and that is not on its branch.
type LeftOut struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}
