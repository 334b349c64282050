//go:build !nofence

package coordinator

// fencing is switched off only in the build with which the fault test proves that its checker can fail.
const fencing = true
