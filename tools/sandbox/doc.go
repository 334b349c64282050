// Package sandbox runs other people's programs: on the host, or confined by
// bubblewrap to one workspace.
//
// A confined process sees an empty file system with a few things mounted into
// it: the system's programs, the user's toolchains, the workspace, a cache and
// its job's /tmp. What is not named is not there, so a secret in a place that
// nobody thought of stays hidden. The secrets that a user keeps in the workspace
// itself are covered (secrets.go).
//
// The harder half is what a process leaves behind, because git runs whatever a
// git directory tells it to, and the user runs git outside the sandbox. So:
//
//   - The process never holds the real git directory. It gets a stand-in, from
//     which only objects, refs and the index are carried back (gitdir.go).
//   - Whatever else steers git or mars from the work tree is mounted read-only
//     (protected.go).
//   - A repository that the process made inside the workspace is disarmed before
//     the index that could point at it is carried back (nested.go).
//
// Commands that may write one workspace take turns, so none can move things
// while mars prepares or clears up for another. A command that is
// still running when mars must work in the workspace is paused (pause.go).
//
// What lasts between a job's commands is in job.go and survey.go, and the cache that jobs share
// in cache.go. The limits on memory, processes, CPU and disk are in limits.go.
package sandbox
