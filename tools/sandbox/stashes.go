package sandbox

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"

	"mars/internal/git"
	"mars/internal/home"
)

// Git keeps the stashes as the entries of one ref's log. The ref itself names the newest, and may be packed.
const (
	stashRef   = "refs/stash"
	stashLog   = "logs/refs/stash"
	packedRefs = "packed-refs"
)

// stashEntry is one line of the log, without the id of the entry before it.
type stashEntry struct{ id, rest string }

func readStashes(state map[string][]byte) (entries []stashEntry) {
	for line := range strings.Lines(string(state[stashLog])) {
		if parts := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3); len(parts) == 3 && git.IsID(parts[1]) {
			entries = append(entries, stashEntry{parts[1], parts[2]})
		}
	}
	return entries
}

// withStashes returns a git directory's state with exactly these stashes, oldest first.
func withStashes(state map[string][]byte, entries []stashEntry) map[string][]byte {
	state = maps.Clone(state)
	delete(state, stashRef)
	delete(state, stashLog)
	if packed, ok := state[packedRefs]; ok {
		state[packedRefs] = nil
		for line := range bytes.Lines(packed) {
			if !bytes.HasSuffix(line, []byte(" "+stashRef+"\n")) {
				state[packedRefs] = append(state[packedRefs], line...)
			}
		}
	}
	for i, entry := range entries {
		before := strings.Repeat("0", len(entry.id))
		if i > 0 {
			before = entries[i-1].id
		}
		state[stashLog] = append(state[stashLog], before+" "+entry.id+" "+entry.rest+"\n"...)
		state[stashRef] = []byte(entry.id + "\n")
	}
	return state
}

func (h *history) isOwn(entry stashEntry) bool { return slices.Contains(h.ownStashes, entry.id) }

// withoutUsersStashes returns the state that a command is shown.
func (h *history) withoutUsersStashes(state map[string][]byte) map[string][]byte {
	if h == nil {
		return state
	}
	return withStashes(state, slices.DeleteFunc(readStashes(state), func(entry stashEntry) bool { return !h.isOwn(entry) }))
}

// withUsersStashes puts the user's stashes, from the real state before a command, back into the state that the command left.
func (h *history) withUsersStashes(before, after map[string][]byte) (map[string][]byte, error) {
	if h == nil {
		return after, nil
	}
	for name, content := range after {
		if target, symbolic := bytes.CutPrefix(content, []byte("ref:")); symbolic && string(bytes.TrimSpace(target)) == stashRef {
			return nil, errors.New("it made " + name + " another name for the stash")
		}
	}
	shown, left := h.withoutUsersStashes(before), readStashes(after)
	if slices.Equal(readStashes(shown), left) && bytes.Equal(shown[packedRefs], after[packedRefs]) {
		after = maps.Clone(after)
		for _, name := range []string{stashRef, stashLog, packedRefs} {
			if delete(after, name); before[name] != nil {
				after[name] = before[name]
			}
		}
		return after, nil
	}
	merged := slices.DeleteFunc(readStashes(before), func(entry stashEntry) bool { return h.isOwn(entry) && !slices.Contains(left, entry) })
	for _, entry := range left {
		if !slices.ContainsFunc(merged, func(old stashEntry) bool { return old.id == entry.id }) {
			merged = append(merged, entry)
			if err := home.Append(h.stashList(), entry.id+"\n"); err != nil {
				return nil, err
			}
		}
	}
	return withStashes(after, merged), nil
}
