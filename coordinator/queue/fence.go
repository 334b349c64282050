//go:build !nofence

package queue

// fencing is switched off only in the build with which the fault test proves that its checker can fail.
const fencing = true
