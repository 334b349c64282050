// Package watch counts what happens in a set of folders, so that a caller can skip a walk of a tree in which nothing has.
//
// It never says what changed. The kernel queues an event before the call that caused it returns, and Events empties that
// queue itself, so a count includes every change that was made before it was asked for. A library that delivers events
// from a goroutine cannot promise that.
//
// These go uncounted: a write through a hard link that lies outside the folders, a write through a memory map until the file
// is closed and unmapped, a new mount, and the move of a folder above the watched ones.
package watch

import "errors"

// ErrBlind means that events are not counted any more, or never were. The caller must look for itself.
var ErrBlind = errors.New("the folders cannot be watched")
